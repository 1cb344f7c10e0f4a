from keepsight.cli.main import main

main()

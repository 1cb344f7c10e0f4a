import shlex

from tests.support.videos import difference, read_frames


def test_the_demo_can_be_repeated_and_its_advice_works(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for length in (2, 4):
        outcome = cli("demo", "--frames", length, "--tracker", "opencv-csrt")
        assert outcome.status == 0
    report, advice = outcome.out.splitlines()
    assert float(report.split()[-1]) > 0.7
    clip, annotated = read_frames("keepsight-demo-clip.mp4"), read_frames("keepsight-demo.mp4")
    assert len(clip) == len(annotated) == 4
    assert difference(clip[3].image, annotated[3].image) < 5
    assert (annotated[3].image[..., 2] > 200).sum() > (clip[3].image[..., 2] > 200).sum() + 1000
    assert cli(*shlex.split(advice.partition("keepsight ")[2]), "--tracker", "opencv-kcf").status == 0
    assert len((tmp_path / "track.csv").read_text().splitlines()) == 5

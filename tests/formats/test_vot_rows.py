import numpy as np
import pytest

from keepsight.errors import InputError
from keepsight.formats.vot_rows import Code, read_vot_rows, rows_text
from tests.support.benchmarks import write

TEXT = "1\n1.5000,2.0000,3.0000,4.0000\n0.0000,0.0000,4.0000,0.0000,4.0000,3.0000,0.0000,3.0000\nm2,3,2,2,1,2,1\n2\n"
# The same rows, as vot-toolkit 0.9.0 writes them.
BINARY = bytes.fromhex(
    "0100050000000001000000010000c03f0000004000004040000080400204000000000000000000000080400000000000008040"
    "00004040000000000000404003020003000200020003000100020001000002000000"
)


def test_every_kind_of_row_is_read_and_written(tmp_path):
    rows = read_vot_rows(write(tmp_path / "a.txt", "\ufeff" + TEXT.replace("1\n", "1.0\r\n\r\n", 1)))
    assert (rows[0], rows[1].tolist(), len(rows[2]), rows[4]) == (Code.STARTED, [1.5, 2, 3, 4], 8, Code.FAILED)
    np.testing.assert_array_equal(rows[3].pixels(), [[False, True], [True, False]])
    assert rows_text(rows).decode() == TEXT


def test_the_toolkits_binary_form(tmp_path):
    assert rows_text(read_vot_rows(write(tmp_path / "a.bin", BINARY))).decode() == TEXT
    with pytest.raises(InputError, match=r"a\.bin, row 5: damaged"):
        read_vot_rows(write(tmp_path / "a.bin", BINARY[:-1]))


@pytest.mark.parametrize("row", ["3", "1,2,3", "m1,2,3", "m0,0,2,2,1,x", "m0,0,2,2,3,2", "m0,0,99999,99999,1"])
def test_a_bad_row_is_named_by_line(tmp_path, row):
    with pytest.raises(InputError, match=r"a\.txt, line 3: "):
        read_vot_rows(write(tmp_path / "a.txt", f"1\n\n{row}\n"))

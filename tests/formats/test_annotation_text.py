import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.errors import InputError
from keepsight.formats.annotation_text import read_table, read_values
from keepsight.formats.box_text import read_rows
from tests.support.benchmarks import write

numbers = st.floats(-1e4, 1e4) | st.integers(-50, 2000) | st.just(float("nan"))


@given(st.lists(st.tuples(*[numbers] * 4), min_size=1, max_size=5), st.sampled_from([",", "\t", " ", ", ", ";"]))
def test_the_fast_path_reads_what_the_careful_one_does(tmp_path_factory, rows, separator):
    text = "\r\n".join(separator.join(map(str, row)) for row in rows)
    file = write(tmp_path_factory.getbasetemp() / "table.txt", text)
    np.testing.assert_array_equal(read_table(file), rows)
    np.testing.assert_array_equal([row.region for row in read_rows(file)], rows)


def test_values_in_a_row_or_a_column(tmp_path):
    assert read_values(write(tmp_path / "v", "\ufeff0, 1;1\r\n\r\n-1\n")).tolist() == [0, 1, 1, -1]
    np.testing.assert_array_equal(
        read_values(write(tmp_path / "v", "\n0.5\n\n"), blank_rows=True), [np.nan, 0.5, np.nan]
    )
    with pytest.raises(InputError, match="v, line 2: '0,5' is not a number"):
        read_values(write(tmp_path / "v", "1\n0,5\n"), blank_rows=True)

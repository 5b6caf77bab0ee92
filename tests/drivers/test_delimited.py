import io

import numpy as np
import pytest

from dfl_drivers.errors import DriverError
from dfl_drivers.files.delimited import MAX_LINE_CELLS, MAX_LINE_CHARACTERS, read_rows, read_table


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "truth.csv").write_bytes(text.encode())
        return [record.values for record in read_table(tmp_path / "truth.csv", ("t", "x", "y"), {"x", "y"})]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "t,x,y\n1.125,0.5,-2\n3,,\n",
        "\ufefft,x,y\r\n1.125,0.5,-2\r\n\r\n,,\r\n3\r\n",
        "t,x,y\r1.125,0.5,-2\r3,,",
        "Walk 1, kitchen; 2 May\n\nT;X;Y\n1,125;0,5;-2\n3;;\n",
        "t\tx\ty\n1,125\t0,5\t-2\n3\t\t\n",
        '"t","x","y"\n"1,125","0,5","-2"\n"3","",""\n',
        "t x y\n1,125 0,5 -2\n3\n",
        "note, Y (m), X [m], t_s\nstart, -2, 0.5, 1.125\n, , , 3\n",
        "# y x t\n-2 0.5 1.125\n# 1 2 3\nnan nan 3\n",
        "# by tape measure\n1.125,0.5,-2\n3,,\n",
        "t,x,y\n1.125,0.5,\N{MINUS SIGN}2\nt,x,y\n3,nan,nan\n",
    ],
)
def test_tables_as_people_save_them(read, text):
    np.testing.assert_equal(read(text), [(1.125, 0.5, -2), (3, np.nan, np.nan)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row of t, x, y"),
        ("t,x,y\n", "no row of t, x, y"),
        ("t,x,y\n1,0,5,2,5\n", "line 2 has 5 cells"),
        ("t\tx\ty\n1,125\t1\t2\n", "line 2: 1,125 could be 1.125 or 1125"),
        ("t;x;y\n1,125;1.5;2\n", "line 2: 1,125 could be"),
        ("t,x,y\n1,left,2\n", "line 2: x must be a number"),
        ("t,x,y\n#VALUE!,1,2\n", "line 2: t must be a number"),
        ("t,x,y\n1,2,\n", "line 2: y must be a number"),
        ("t,x,y\n,1,2\n", "line 2: t must be a number"),
        ("t,x,y\n1,inf,2\n", "line 2: x must be a number"),
        ("t,x (cm),y (cm)\n1,100,200\n", "line 1: x is in 'cm'"),
        ("t,x,x,y\n1,1,2,3\n", "two columns named x"),
        ("north,east,time\n1,2,3\n", "line 1: the header must name t, x, y"),
    ],
)
def test_what_is_unclear_is_refused_with_its_file_and_line(read, text, message):
    with pytest.raises(DriverError, match=f"truth.csv: .*{message}"):
        read(text)


def test_a_line_has_limits():
    with pytest.raises(DriverError, match="line 1 has more than the limit"):
        next(read_rows(io.BytesIO(b"1," * (MAX_LINE_CELLS + 1))))
    with pytest.raises(DriverError, match="line 1 is longer than the limit"):
        next(read_rows(io.BytesIO(b"1" * (MAX_LINE_CHARACTERS + 1))))

"""Tables are read as people save them and programs print them."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import theorykit as tk
from theorykit.core.tables import Table

N = [100, 200, 400, 800]
ERROR = [0.8, 0.41, 0.2, 0.05]
FRAME = pd.DataFrame({"n": N, "error": ERROR})
CSV = FRAME.to_csv(index=False)
ROWS = CSV.partition("\n")[2]


def savetxt(**options):
    text = io.StringIO()
    np.savetxt(text, FRAME, **options)
    return text.getvalue()


def rows(form):
    return "".join(
        form.format(n, error, k=k + 1) + "\n"
        for k, (n, error) in enumerate(zip(N, ERROR, strict=True))
    )


MARKDOWN = "| n | **error** |\n|--:|:--|\n" + rows("| {} | {} |")
READ = {
    "savetxt": savetxt(header="n error"),
    "savetxt, commas": savetxt(header="n,error", delimiter=",", footer="made today"),
    "savetxt, commas in the header": savetxt(header="n, error"),
    "savetxt, commas in the rows": savetxt(header="n error", delimiter=","),
    "savetxt, tabs in the rows": savetxt(header="n error", delimiter="\t"),
    "savetxt, a title": savetxt(header="error against n\nn error\nsee the notes", comments="% "),
    "a comment sign with no space": savetxt(header="n error", comments="#"),
    "a column called #": "#,n,error\n" + rows("{k},{},{}"),
    "markdown": MARKDOWN,
    "markdown, fenced": f"The error for each n:\n\n```markdown\n{MARKDOWN}```\nDone, 2 of 2.\n",
    "markdown, in prose": f"# Results\n\n{MARKDOWN}\nSo the error falls with n, as in 2020.\n",
    "markdown, bare": "n | error\n--- | ---\n" + rows("{} | {}"),
    "markdown, a total": MARKDOWN + "| **Total** | 1.46 |\n",
    "fenced csv": f"```csv\n{CSV}```\n",
    "pandas": str(FRAME),
    "pandas, stripped": str(FRAME).strip(),
    "pandas, no index": FRAME.to_string(index=False),
    "pandas, filtered": str(FRAME.set_axis([3, 17, 18, 250])),
    "pandas, n as index": str(FRAME.set_index("n")),
    "pandas, dimensions": FRAME.to_string(show_dimensions=True),
    "pandas, spaces": str(FRAME.assign(**{"wall time": 1, "method": "forward Euler"})),
    "pandas, a spaced name": str(FRAME.assign(**{"wall time": [5, 6, 7, 8]}).set_axis(N)),
    "pandas, two levels": str(FRAME.assign(method="a").groupby(["method", "n"]).mean()),
    "pandas, tabs": FRAME.to_csv(sep="\t"),
    "R": "    n error\n" + rows("{k} {} {:5.2f}"),
    "R's write.table": '"n" "error"\n' + rows('"{k}" {} {}'),
    "tibble": "# A tibble: 4 × 2\n      n error\n  <dbl> <dbl>\n" + rows("{k} {:5} {:5}"),
    "polars": "shape: (4, 2)\n┌─────┬───────┐\n│ n   ┆ error │\n│ --- ┆ ---   │\n│ i64 ┆ f64   │\n"
    "╞═════╪═══════╡\n" + rows("│ {} ┆ {:<5} │") + "└─────┴───────┘\n",
    "grid": "+---+---+\n| n | error |\n+===+===+\n" + rows("| {} | {} |\n+---+---+"),
    "ruled": "  n    error\n---  -------\n" + rows("{} {:8}"),
    "a gap in another column": "n    rate  error\n100        0.8\n200  0.96  0.41\n400  1.04  0.2\n"
    "800  2.00  0.05\n",
    "a title with numbers": "Error against n, 2 runs of 3\n\n" + CSV,
    "a preamble with numbers": "The error against n\nfrom run 2 of 3\n" + CSV,
    "units": "n,error\n-,m/s\n" + ROWS,
    "units, bracketed": "n;error\n[-];[1/s]\n" + ROWS.replace(",", ";"),
    "units, for another column": "n,error,time\n-,,s\n" + rows("{},{},1"),
    "units, dashes": "n,error\n-,-\n" + ROWS,
    "units in names": "n [-],Error (m)\n" + ROWS,
    "a quoted comma": 'n,"error, L2"\n' + ROWS,
    "a bare comma": "note (a,b),n,error, L2\n" + rows("7,{},{}"),
    "a total as size": CSV + "Total,1.46\n",
    "a total beside sizes": "label,n,error\n" + rows(",{},{}") + "TOTAL,1500,1.46\n",
    "statistics": "label,n,error\n" + rows("mean,{},{}") + "Average,375,0.365\nSum,1500,1.46\n",
    "a subtotal": CSV.replace("400,", "Subtotal,1.21\n400,"),
    "a footnote": CSV + "\nSource: my own runs\n",
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "t.txt"

    def table(text, names=("n", "error")):
        path.write_bytes(text.encode())
        return Table(path, names)

    return table


@pytest.mark.parametrize("form", READ)
def test_every_form_gives_the_same_numbers(read, form):
    assert read(READ[form]).frame().to_dict("list") == {"n": N, "error": ERROR}


@pytest.mark.parametrize(
    ("form", "note"),
    [("units", "Line 2 of t.txt was taken as units"), ("a total beside sizes", "line 6 (TOTAL)")],
)
def test_a_row_that_is_left_out_is_noted(read, form, note):
    assert note in read(READ[form]).notes[0]
    assert not read(CSV).notes


def test_a_series_called_total_is_data(read):
    table = read("part,n,error\n" + rows("bias,{},{}") + rows("total,{},{}"))
    assert (len(table.lines), table.notes) == (8, [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (pd.concat([FRAME] * 20, ignore_index=True).to_string(max_rows=10), "rows are cut out"),
        ("My runs\n" + CSV.replace("0.41", "0,41"), "line 4: more cells"),
        (CSV + CSV, "line 6: n is 'n', so a second table starts"),
        (f"{MARKDOWN}\nAnd the other method:\n\n{MARKDOWN}", "a second table starts"),
        (f"{MARKDOWN}\n{MARKDOWN}", "a second table starts"),
        (savetxt(header="n error") * 2, "a second table starts"),
        ("n error\n" + rows("{} {} 12"), "more cells"),
        ("n error\n1 0.8 12\n2 0.4 13\n3 0.2 14\n", "more cells"),
        (str(FRAME.rename(columns={"error": "L2 error"}).set_axis(N)), "no header"),
        ("n,error (m),error (ft)\n" + rows("{},{},1"), "two columns"),
        ("n,error\n1OO,0.8x\n" + ROWS, "line 2"),
    ],
)
def test_what_has_no_one_reading_is_refused(read, text, message):
    with pytest.raises(tk.InputError, match=message):
        read(text).frame()


def test_a_list_of_names_may_hold_commas(read):
    table = read('x,y,"depth, m","a,b",a\n1,2,3,4,5\n', ["x"])
    assert table.listed("x, y,depth, m,a,b") == ["x", "y", "depth, m", "a,b"]


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["a", "forward Euler", "knn 5", "x y z"]),
            st.integers(1, 10**7),
            st.integers(-(10**6), 10**6).map(lambda k: k / 64),
        ),
        min_size=1,
        max_size=12,
    ),
    st.permutations(["the method", "n", "L2 error"]),
    st.sampled_from([None, 0, 1, 95]),
)
def test_whatever_pandas_prints_is_read_back(read, records, order, first_label):
    frame = pd.DataFrame(records, columns=["the method", "n", "L2 error"])[order]
    frame.index += first_label or 0
    table = read(frame.to_string(index=first_label is not None), ["n", "L2 error"])
    np.testing.assert_allclose(table.frame(), frame[["n", "L2 error"]], rtol=1e-6)
    assert table.cells(table.position("the method")) == frame["the method"].tolist()


@given(st.text('nero ,;|\t"#-\n\n01.`', max_size=40), st.sampled_from(",;| \t"))
def test_no_text_crashes_the_reader(read, text, separator):
    try:
        frame = read(f"n{separator}error\n{text}").frame()
    except tk.InputError:
        return
    assert list(frame) == ["n", "error"]

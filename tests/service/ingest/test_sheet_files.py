"""A sheet as people save it gives the clean file's rows, or one message that names the cause."""

from datetime import date, datetime

import pytest
from openpyxl import Workbook

from crosslens.ingest.sheet_files import Columns, read_sheet
from crosslens_errors import InputError

CLEAN = "sku,image,price,added\n00417,a.jpg,39.90,2024-07-01\nb,b.jpg,1249.50,2023-12-24\n"


@pytest.fixture
def read(tmp_path):
    def rows(content, **options):
        path = tmp_path / ("a.csv" if isinstance(content, str) else "a.xlsx")
        path.write_text(content, "utf-8") if isinstance(content, str) else content.save(path)
        sheet = read_sheet(path, Columns(), **options)
        return [(row.id, row.images, row.metadata) for row in sheet.rows], sheet.faults

    return rows


@pytest.mark.parametrize(
    "text",
    [
        f'"Summer" list; 6" pots\n\nExported:,today\n{CLEAN}',
        f"{CLEAN}Total,,1289.40,\n",
        f"{CLEAN},,1289.40,\n\nPrices include VAT.\n",
        CLEAN.replace("\nb,", "\nsku,image,price,added\nb,"),
        CLEAN.replace("39.90", "$39.90").replace("1249.50", '"$1,249.50"'),
        CLEAN.replace(",", ";").replace("39.90", "39,90").replace("1249.50", "1.249,50"),
        CLEAN.replace("00417", '="00417"'),
        CLEAN.replace("00417", "'00417"),
        *(
            CLEAN.replace("2024-07-01", one).replace("2023-12-24", other)
            for one, other in (
                ("01/07/2024", "24/12/2023"),
                ("7/1/24 0:00", "12/24/23 0:00"),
                ("1.7.2024", "24.12.2023"),
                ("1-Jul-24", '"December 24, 2023"'),
                ("1. Juli 2024", "24 de diciembre de 2023"),
                ("2024/7/1", "2023年12月24日"),
                ("45474", "45284"),
            )
        ),
    ],
    ids=range(15),
)
def test_it_gives_the_clean_files_rows(read, text):
    assert read(text) == read(CLEAN)
    assert read(CLEAN)[0][0][2] == {"sku": "00417", "price": 39.9, "added": "2024-07-01"}


def test_an_ambiguous_date_is_never_guessed(read):
    text = "id,image,on,size,version\na,a.jpg,01/07/2024 9:30 pm,38/40/42,1.2.10\n"
    with pytest.raises(InputError, match=r"line 2: .* --dates day-first if it is 2024-07-01"):
        read(text)
    ((_, _, metadata),), _ = read(text, dates="month-first")
    assert list(metadata.values()) == ["a", "2024-01-07T21:30:00", "38/40/42", "1.2.10"]


def test_no_item_is_taken_for_totals_and_a_rounded_id_is_refused(read):
    rows, faults = read("id,image,title\ntotal,a.jpg,x\nTotal Gym,,Bench\n4.00638E+12,b.jpg,y\n")
    assert [row[0] for row in rows] == ["total", "Total Gym"]
    assert "rounded its id" in dict(faults)[4]


def workbook(*rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return book


def test_a_workbook_is_read_as_it_is_shown(read):
    book = workbook(
        ["Stock list"],
        ["sku", "image", "weight", "added", "type", "sale"],
        [417, "a.jpg", 1.299, date(2024, 7, 1), "Cups", True],
        [4006381333931, "b.jpg", 2, datetime(2023, 12, 24), None, False],
        ["c", "c.jpg", "=C3*2"],
        ["Total", None, "=SUM(C3:C5)"],
    )
    book.active["A3"].number_format = "00000"
    book.active.merge_cells("E3:E4")
    book.create_sheet("Notes", 0).append(["Read me"])
    rows, faults = read(book)
    assert [list(metadata.values()) for _, _, metadata in rows] == [
        ["00417", 1.299, "2024-07-01", "Cups", True],
        ["4006381333931", 2, "2023-12-24", "Cups", False],
    ]
    assert [(line, "'=C3*2' has no result" in fault) for line, fault in faults] == [(5, True)]


def test_of_several_worksheets_one_must_be_chosen(read, tmp_path):
    book = workbook(["id", "image"], ["a", "a.jpg"])
    book.copy_worksheet(book.active)["A2"] = "b"
    with pytest.raises(InputError, match="--worksheet one of 'Sheet', 'Sheet Copy'"):
        read(book)
    assert read(book, worksheet="Sheet Copy")[0][0][0] == "b"
    (tmp_path / "a.xlsx").write_bytes((tmp_path / "a.xlsx").read_bytes()[:-100])
    with pytest.raises(InputError, match="can't be read as a workbook"):
        read_sheet(tmp_path / "a.xlsx", Columns())

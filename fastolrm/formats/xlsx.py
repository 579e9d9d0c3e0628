"""Reading Excel workbooks. A sheet becomes CSV text, so that headers, titles and names follow the same rules."""

import csv
import io
from pathlib import Path
from typing import Any

from fastolrm.formats.csv_reader import holds_model, text_table
from fastolrm.formats.files import located, read_bytes
from fastolrm.formats.loading import Loaded, TableChoice
from fastolrm.formats.table_files import table_model


def read(path: Path, choice: TableChoice) -> Loaded:
    sheets = _sheets(path, choice.sheet)
    found = [name for name, data in sheets.items() if holds_model(data, ",", choice.columns)]
    if len(found) > 1:
        cause = f"several sheets hold a model ({', '.join(map(repr, found))}): choose one with sheet= or --sheet"
        raise located(path, None, cause)
    data = sheets[found[0]] if found else max(sheets.values(), key=len, default=b"")
    return table_model(path, *text_table(path, data, choice.columns, from_workbook=True))


def _sheets(path: Path, wanted: str | None) -> dict[str, bytes]:
    try:
        import python_calamine
    except ImportError:
        raise ImportError("reading .xlsx files needs the extra fastolrm[xlsx]: pip install python-calamine") from None
    try:
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        if wanted is not None and wanted not in book.sheet_names:
            raise located(path, None, f"there is no sheet {wanted!r}; there are {book.sheet_names}")
        names = book.sheet_names if wanted is None else [wanted]
        return {name: _as_csv(_rows(book.get_sheet_by_name(name, load_merged_cells=True))) for name in names}
    except python_calamine.CalamineError as error:
        raise located(path, None, f"not a readable workbook: {error}") from None


def _rows(sheet: Any) -> list[list[Any]]:
    """The cells' values. A cell that is merged down a column, as a state often is, counts for each of its rows."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _as_csv(rows: list[list[Any]]) -> bytes:
    """A line break within a cell becomes a space, so that each row is one line."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [" ".join(cell.splitlines()) if type(cell) is str else cell for cell in row] for row in rows
    )
    return text.getvalue().encode()

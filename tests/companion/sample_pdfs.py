"""Writes three PDFs with realistic, awkward file names."""

from pathlib import Path

from reportlab.pdfgen.canvas import Canvas

# This lists each file's pages. The files are in the order in which the companion lists them.
PDF_PAGES = {
    "Größe & Gewicht.pdf": ["The parcel measures 40 by 30 centimetres.", "It weighs eleven kilograms."],
    "bail été 2024.pdf": [
        "This lease is between the owner and the tenant.",
        "Rent is due on the first day of each month.",
        "The deposit of 1850 euros is returned within thirty days.",
    ],
    "invoice #7 (final).pdf": ["Invoice for the repair of the boiler, payable by bank transfer."],
}
NAMES = list(PDF_PAGES)


def write_pdfs(folder: Path) -> Path:
    folder.mkdir()
    for name, pages in PDF_PAGES.items():
        canvas = Canvas(str(folder / name))
        for text in pages:
            canvas.drawString(72, 720, text)
            canvas.showPage()
        canvas.save()
    return folder

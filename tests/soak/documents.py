"""Generates documents of a given size."""

import io
import zipfile

from PIL import Image, ImageDraw, ImageFont

import media


def pdf(words: str, size: int) -> bytes:
    """Returns a PDF with one page of text, padded with an unreferenced stream."""

    def padded(padding: int) -> bytes:
        page = f"BT /F 18 Tf 72 700 Td ({words}) Tj ET".encode()
        font = b"<</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>> >> >>"
        objects = [
            b"<</Type /Catalog /Pages 2 0 R>>",
            b"<</Type /Pages /Kids [3 0 R] /Count 1>>",
            b"<</Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R /Resources %b>>" % font,
            *(b"<</Length %010d>>\nstream\n%b\nendstream" % (len(it), it) for it in (page, bytes(padding))),
        ]
        file = bytearray(b"%PDF-1.4\n")
        table = b"xref\n0 6\n0000000000 65535 f \n"
        for number, body in enumerate(objects, 1):
            table += b"%010d 00000 n \n" % len(file)
            file += b"%d 0 obj\n%b\nendobj\n" % (number, body)
        return bytes(file + table + b"trailer <</Size 6 /Root 1 0 R>>\nstartxref\n%010d\n%%%%EOF\n" % len(file))

    return padded(size - len(padded(0)))


def picture(words: str, width: int, height: int, kind: str) -> bytes:
    image = Image.new("RGB", (width, height), "white")
    file = io.BytesIO()
    ImageDraw.Draw(image).text((width // 10, height // 2), words, "black", ImageFont.truetype(media.FONT, width // 80))
    image.save(file, kind, compress_level=1)
    return file.getvalue()


def docx(paragraph: str, times: int) -> bytes:
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    body = f"<w:p><w:r><w:t>{paragraph}</w:t></w:r></w:p>" * times
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>')
    return file.getvalue()

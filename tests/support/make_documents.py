"""Writes the documents that the tests serve into a folder. It needs the `data` tool's libraries."""

import io
import sys
import zipfile
import zlib
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import docx
import openpyxl
import pptx
import pypdf
from ebooklib import epub
from msoffcrypto.format.ooxml import OOXMLFile
from PIL import Image, ImageDraw
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

PROSE = "A colony keeps its brood warm through the winter by shivering."
HIDDEN = "This sentence was read from the picture by the scanner's software."
TEXT = b"BT /F 12 Tf 72 700 Td (Bees dance) Tj ET\n"


def typed(canvas: Canvas) -> None:
    canvas.setFont("Helvetica-Bold", 24)
    canvas.drawString(72, 760, "Wintering")
    canvas.setFont("Helvetica", 11)
    for line, text in enumerate([PROSE, "Write <name> on each hive.", "Feed them in autumn."]):
        canvas.drawString(72, 720 - 14 * line, text)


def scanned(canvas: Canvas) -> None:
    picture = Image.new("L", (850, 1200), "white")
    ImageDraw.Draw(picture).text((100, 100), HIDDEN)
    canvas.drawImage(ImageReader(picture), 0, 0, 595, 842)


def stamped(canvas: Canvas) -> None:
    scanned(canvas)
    canvas.drawString(400, 20, "Scanned by the office")


def recognised(canvas: Canvas) -> None:
    scanned(canvas)
    text = canvas.beginText(72, 700)
    text.setTextRenderMode(3)
    text.textLine(HIDDEN)
    canvas.drawText(text)


def letterhead(canvas: Canvas) -> None:
    canvas.drawImage(ImageReader(Image.new("L", (40, 40))), 72, 760, 40, 40)
    canvas.drawString(72, 700, "Closed today.")


def pdf(*pages: Callable[[Canvas], None], title: str = "") -> bytes:
    canvas = Canvas(io.BytesIO())
    if title:
        canvas.setTitle(title)
        canvas.setAuthor("Ann Lee")
        canvas.setDateFormatter(lambda *_: "D:20240315093000Z")
    for draw in pages:
        draw(canvas)
        canvas.showPage()
    return canvas.getpdfdata()


def encrypted(body: bytes, password: str) -> bytes:
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(body))
    writer.encrypt(password, "owner", algorithm="AES-128")
    return saved(writer.write)


def saved(save: Callable[[io.BytesIO], object]) -> bytes:
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def word() -> bytes:
    document = docx.Document()
    document.core_properties.title = "Hives & frames"
    document.core_properties.author = "Ann Lee"
    document.core_properties.created = datetime(2024, 3, 15, tzinfo=UTC)
    document.add_heading("Frames", 1)
    document.add_paragraph(PROSE)
    document.add_paragraph("Größe <script>", style="List Bullet")
    return saved(document.save)


def slides() -> bytes:
    deck = pptx.Presentation()
    deck.core_properties.title = "Swarms"
    for title in ("Why they leave", "Where they go"):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = title
        slide.placeholders[1].text = PROSE
    return saved(deck.save)


def workbook() -> bytes:
    book = openpyxl.Workbook()
    book.properties.title = "Harvest"
    for row in (["hive", "kg"], ["north", 12.5]):
        book.active.append(row)
    return saved(book.save)


def ebook() -> bytes:
    book = epub.EpubBook()
    book.set_title("The Life of the Bee")
    book.add_author("Ann Lee")
    book.add_metadata("DC", "date", "2024-03-15")
    chapter = epub.EpubHtml(file_name="one.xhtml", content=f"<h2>The swarm</h2><p>{PROSE}</p>")
    for item in (chapter, epub.EpubNcx()):
        book.add_item(item)
    book.spine = [chapter]
    return saved(lambda file: epub.write_epub(file, book))


def changed(package: bytes, members: dict[str, bytes]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(package)) as old, zipfile.ZipFile(file, "w") as new:
        for name, content in ({name: old.read(name) for name in old.namelist()} | members).items():
            new.writestr(name, content, zipfile.ZIP_DEFLATED, 1)
    return file.getvalue()


def stream(content: bytes) -> bytes:
    packed = zlib.compress(content, 1)
    return b"<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream" % (len(packed), packed)


def bare_pdf(
    content: bytes,
    pages: int = 1,
    font: bytes = b"/Subtype/Type1/BaseFont/Helvetica",
    more: Sequence[bytes] = (),
    producer: bytes = b"",
) -> bytes:
    """One that no library would write. Its pages share `content`, and `more` start at object 6."""
    kids = b" ".join(b"%d 0 R" % (6 + len(more) + page) for page in range(pages))
    page = b"<</Type/Page/Parent 2 0 R/Contents 3 0 R/Resources<</Font<</F 4 0 R>>>>>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/MediaBox[0 0 612 792]/Count %d/Kids[%s]>>" % (pages, kids),
        stream(content),
        b"<</Type/Font%s>>" % font,
        b"<</Producer(%s)>>" % producer,
        *more,
        *[page] * pages,
    ]
    file, offsets = bytearray(b"%PDF-1.4\n"), []
    for number, body in enumerate(objects, 1):
        offsets.append(b"%010d 00000 n \n" % len(file))
        file += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    size = len(objects) + 1
    table = b"xref\n0 %d\n0000000000 65535 f \n%s" % (size, b"".join(offsets))
    trailer = b"trailer<</Size %d/Root 1 0 R/Info 5 0 R>>\nstartxref\n%d\n" % (size, len(file))
    return bytes(file + table + trailer + b"%%EOF\n")


def tight_line() -> bytes:
    """As XeTeX sets one: the words are 0.19 em apart, and glyph 32 is a wide sign."""
    words = (b"<%s>" % word.encode("utf-16-be").hex().encode() for word in PROSE.split())
    return bare_pdf(
        b"BT /F 10 Tf 72 700 Td [%s] TJ ET" % b"-190".join(words),
        font=b"/Subtype/Type0/BaseFont/Serif/Encoding/Identity-H"
        b"/DescendantFonts[6 0 R]/ToUnicode 7 0 R",
        more=[
            b"<</Type/Font/Subtype/CIDFontType2/BaseFont/Serif/W[32[564]33 126 450]>>",
            stream(
                b"1 begincodespacerange <0000> <FFFF> endcodespacerange\n"
                b"1 beginbfrange <0021> <007E> <0021> endbfrange"
            ),
        ],
        producer=b"xdvipdfmx",
    )


def glyphs_only() -> bytes:
    """Its font does not say which letters its glyphs are."""
    return bare_pdf(
        b"BT /F 10 Tf 72 700 Td <%s> Tj ET" % (b"000100020003008100820083" * 10),
        font=b"/Subtype/Type0/BaseFont/Serif/Encoding/Identity-H/DescendantFonts[6 0 R]",
        more=[b"<</Type/Font/Subtype/CIDFontType2/BaseFont/Serif>>"],
    )


def honest() -> dict[str, bytes]:
    guide, report = pdf(typed, lambda _: None, title="Bienen im Winter, für alle"), word()
    return {
        "guide.pdf": guide,
        "letter.pdf": pdf(letterhead),
        "no-copying.pdf": encrypted(guide, ""),
        "recognised.pdf": pdf(typed, recognised),
        "tight.pdf": tight_line(),
        "cover.pdf": pdf(scanned, *[typed] * 19, title="Bees"),
        "report.docx": report,
        "slides.pptx": slides(),
        "harvest.xlsx": workbook(),
        "book.epub": ebook(),
        "scan.pdf": pdf(scanned, scanned),
        "part-scan.pdf": pdf(*[typed] * 9, scanned, stamped, *[typed] * 9, scanned, typed),
        "locked.pdf": encrypted(guide, "secret"),
        "locked.docx": saved(lambda file: OOXMLFile(io.BytesIO(report)).encrypt("secret", file)),
        "half.pdf": guide[: len(guide) // 2],
        "half.docx": report[: len(report) // 2],
        "glyphs.pdf": glyphs_only(),
        "drm.epub": changed(
            ebook(), {"META-INF/encryption.xml": b"<a/>", "META-INF/rights.xml": b"<a/>"}
        ),
        "lost-slide.pptx": changed(slides(), {"ppt/slides/slide2.xml": b"<a"}),
    }


def hostile() -> dict[str, bytes]:
    lengths = [b"<</Length %d 0 R>>stream\nx\nendstream" % (7 + n) for n in range(20_000)]
    return {
        # Each stream's length is the next stream, and each footnote has a footnote.
        "deep.pdf": bare_pdf(TEXT, more=[*lengths, b"1"]),
        "deep.rtf": b"{\\rtf1 " + b"a{\\footnote " * 50_000 + b"}" * 50_001,
        # Four million numbers, each of which takes over 100 bytes once it is parsed.
        "bomb.pdf": bare_pdf(b"BT /F 12 Tf [" + b"1 " * 4_000_000 + b"] TJ ET"),
        "bomb.docx": changed(word(), {"word/document.xml": b" " * (129 << 20)}),
        # Every page inflates the same 4 MB again.
        "endless.pdf": bare_pdf(b" " * 4_000_000 + TEXT, pages=20_000),
    }


if __name__ == "__main__":
    _, which, folder = sys.argv
    for name, body in {"honest": honest, "hostile": hostile}[which]().items():
        Path(folder, name).write_bytes(body)

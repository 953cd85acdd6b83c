"""What is written is read back by exiftool."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.folders import edits, xmp
from desktop_vlm.folders.xmp import Fields

RDF = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
DC = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'
NEW = Fields("A cat & a <b>mat</b> 🐈", "Un chat, l’été", ("cat", "zoë", "mat"))
DESCRIPTION, ALT, KEYWORDS = "XMP-dc:Description", "XMP-iptcCore:AltTextAccessibility", "XMP-dc:Subject"

LIBRARY = f"""<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>
<!-- before -->
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="A library 1.0">
 <rdf:RDF {RDF}>
  <rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:edit="urn:example:edit/"
    xmp:Rating="4" edit:Note="one&#xA;two &amp; three">
   <edit:Steps><rdf:Seq><rdf:li edit:Name="crop" edit:Left="0.10"/></rdf:Seq></edit:Steps>
   <edit:Source><rdf:Description {DC} dc:description="Of another picture"/></edit:Source>
   <edit:Code><![CDATA[a < b]]></edit:Code>
  </rdf:Description>
  <rdf:Description rdf:about="" {DC}>
   <!-- inside -->
   <dc:description><rdf:Alt>
    <rdf:li xml:lang="x-default">Mine.</rdf:li><rdf:li xml:lang="fr-FR">À moi.</rdf:li>
   </rdf:Alt></dc:description>
   <dc:subject><rdf:Bag><rdf:li>Zoë</rdf:li><rdf:li>Paris, France</rdf:li></rdf:Bag></dc:subject>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>
"""


def model_status(inside, attributes=""):
    return f'<rdf:RDF {RDF}><rdf:Description rdf:about="" {DC} {attributes}>{inside}</rdf:Description></rdf:RDF>'


@pytest.fixture
def exiftool(tmp_path):
    """The tags of several files at once, since it is slow to start."""
    if not (program := shutil.which("exiftool")):
        pytest.skip("needs exiftool")

    def read(*files):
        names = [f"{number}.xmp" for number in range(len(files))]
        for name, data in zip(names, files, strict=True):
            (tmp_path / name).write_bytes(data)
        command = [program, "-json", "-G1", "-struct", "-a", "-XMP:all", "-Warning", "-Error", *names]
        found = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)
        return [{name: value for name, value in tags.items() if name != "SourceFile"} for tags in found]

    return read


def test_a_new_file_holds_the_three_fields(exiftool):
    expected = {DESCRIPTION: NEW.description, ALT: NEW.alt, KEYWORDS: ["cat", "zoë", "mat"]}
    empty = (None, b"", b"\xef\xbb\xbf\r\n", f"<rdf:RDF {RDF}/>".encode(), model_status("<dc:subject/>").encode())
    assert exiftool(*(xmp.edit(old, NEW).data for old in empty)) == [expected] * len(empty)


def test_all_else_survives_and_keywords_are_merged(exiftool):
    modes = {"skip": "Mine.", "append": f"Mine. {NEW.description}", "replace": NEW.description}
    before, *results = exiftool(LIBRARY.encode(), *(xmp.edit(LIBRARY.encode(), NEW, mode).data for mode in modes))
    assert before[f"{DESCRIPTION}-fr-FR"] == "À moi." and before["XMP-edit:Note"] == "one\ntwo & three"
    merged = {ALT: NEW.alt, KEYWORDS: ["Zoë", "Paris, France", "cat", "mat"]}
    assert results == [{**before, **merged, DESCRIPTION: text} for text in modes.values()]


def test_comments_and_wrappers_survive():
    text = xmp.edit(LIBRARY.encode(), NEW, "replace").data.decode()
    assert text.startswith(LIBRARY[: LIBRARY.index("<rdf:RDF")]) and text.endswith('<?xpacket end="w"?>\n')
    assert "<!-- inside -->" in text and "<![CDATA[a < b]]>" in text


def declaring(encoding, text=LIBRARY):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n{text}'


@pytest.mark.parametrize(
    "old",
    [
        *(declaring("UTF-8").encode(codec) for codec in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32")),
        *(declaring("UTF-16").encode(codec) for codec in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        declaring("windows-1252").encode("utf-8-sig"),
        *(declaring("UTF-8").replace("\n", end).encode() for end in ("\r\n", "\r")),
        *(f"\n{declaring('UTF-8')}{end}".encode() for end in ("\n\n", "\x1a", "\0\0")),
    ],
    ids=lambda old: "",
)
def test_unicode_is_read_however_it_was_saved(old):
    assert xmp.read(old) == Fields("Mine.", "", ("Zoë", "Paris, France"))
    clean = xmp.edit(LIBRARY.encode(), NEW).data
    assert xmp.edit(old, NEW).data == b'<?xml version="1.0" encoding="UTF-8"?>\n' + clean


@pytest.mark.parametrize(
    ("encoding", "text"), [("ISO-8859-2", "Łódź"), ("windows-1250", "żółte słońce"), ("windows-1251", "Красный дом")]
)
def test_a_declared_code_page_is_believed_and_kept(encoding, text):
    old = declaring(encoding, model_status(f"<dc:description>{text}</dc:description>")).encode(encoding)
    assert xmp.read(old).description == text
    new = xmp.edit(old, NEW, "append").data
    assert text.encode(encoding) in new
    assert ElementTree.fromstring(new).find(".//{*}description//{*}li").text == f"{text}, {NEW.description}"


@pytest.mark.parametrize("declared", ["ISO-8859-1", "windows-1252"])
@pytest.mark.parametrize(("encoding", "text"), [("utf-8", "Zoë, voilà"), ("cp1251", "Красный дом")])
def test_under_a_false_declaration_the_text_is_still_whole_in_its_true_encoding(declared, encoding, text):
    data = declaring(declared, model_status(f"<dc:description>{text}</dc:description>")).encode(encoding)
    for words in ("L’été.", "Ещё"):
        data = xmp.edit(data, Fields(words), "append").data
    assert ElementTree.fromstring(data.decode(encoding)).find(".//{*}li").text == f"{text}, L’été. Ещё"


@pytest.mark.parametrize(
    "old",
    [
        model_status("<dc:description>żółte słońce</dc:description>").encode("cp1250"),
        declaring("UTF-8", model_status("<dc:title>Красный дом</dc:title>")).encode("cp1251"),
        declaring("UTF-8").encode("cp1252"),
        declaring("UTF-16").encode(),
        declaring("no-such-encoding").encode(),
    ],
    ids=lambda old: "",
)
def test_an_encoding_is_never_guessed(old):
    edit = xmp.edit(old, NEW, "replace")
    assert edit.data is None and edit.is_fault
    assert edit.reason("a.xmp").startswith("a.xmp is not in the encoding") and "Save it as UTF-8" in edit.reason("")


def test_loose_forms_are_understood(exiftool):
    item = '<dc:description><rdf:Alt><rdf:li xml:lang="x-default"%s</rdf:li></rdf:Alt></dc:description>'
    forms = [
        model_status("", 'dc:description="Mine." dc:subject="Zoë"'),
        model_status("<dc:description>Mine.</dc:description><dc:subject>Zoë</dc:subject>"),
        model_status(item % ">Mi<!-- c -->ne." + "<dc:subject><rdf:Seq><rdf:li>Zoë</rdf:li></rdf:Seq></dc:subject>"),
        model_status(item % ' rdf:parseType="Resource"><rdf:value>Mine.</rdf:value>', 'dc:subject="Zoë"'),
        model_status(item % ">Mine.", 'dc:subject="Zoë"').replace("dc:", "d:").replace(":dc", ":d"),
    ]
    written = [xmp.edit(form.encode(), Fields("New.", "", ("cat",)), "append").data for form in forms]
    assert b"dc:" not in written[-1]
    for tags in exiftool(*written):
        assert (tags[DESCRIPTION], tags[KEYWORDS]) == ("Mine. New.", ["Zoë", "cat"])


def test_text_in_another_language_alone_counts_as_existing_and_is_never_replaced(exiftool):
    old = model_status(
        '<dc:description><rdf:Alt><rdf:li xml:lang="de">Meins</rdf:li></rdf:Alt></dc:description>'
    ).encode()
    assert xmp.edit(old, Fields("New")).reason == edits.kept
    assert exiftool(xmp.edit(old, Fields("New"), "replace").data) == [
        {DESCRIPTION: "New", f"{DESCRIPTION}-de": "Meins"}
    ]


def test_text_stays_text(exiftool):
    text = "]]></rdf:li> &amp; <!-- \"'\n\tend"
    data = xmp.edit(None, Fields(f"\0\x1b{text}\uffff", keywords=("<a>", "caf\udce9"))).data
    assert exiftool(data) == [{DESCRIPTION: text, KEYWORDS: ["<a>", "caf\ufffd"]}]


@pytest.mark.parametrize(
    ("old", "cause"),
    [
        (LIBRARY[: LIBRARY.index("xmp:Rating")], "not well-formed XML (line 5)"),
        (model_status("<dc:title>&nbsp;</dc:title>"), "not well-formed"),
        (model_status("<dc:title>a & b</dc:title>"), "not well-formed"),
        (model_status("<other:tag/>"), "not well-formed"),
        ("a cat", "not well-formed"),
        ("<html/>", "not XMP"),
        ('<!-- c --><!DOCTYPE r [<!ENTITY a "b">]>' + model_status("<dc:title>&a;</dc:title>"), "has a DTD"),
        ('<?xml version="1.0"?>\n<!DOCTYPE r SYSTEM "r.dtd">' + model_status(""), "has a DTD"),
        ('\ufeff<!DOCTYPE r [<!ENTITY a "b">]>' + model_status(""), "has a DTD"),
        (model_status("<dc:description><b>Mine</b></dc:description>"), "not XMP's"),
    ],
)
def test_a_file_that_is_not_understood_is_left_alone(old, cause):
    edit = xmp.edit(old.encode(), NEW, "replace")
    assert edit.data is None and edit.is_fault and cause in edit.reason("a.xmp")


@given(st.builds(Fields, st.text(), st.text(), st.lists(st.text()).map(tuple)), st.sampled_from(["append", "replace"]))
def test_any_text_is_read_back_and_a_second_run_changes_nothing(new, existing):
    edit = xmp.edit(LIBRARY.encode(), new, existing)
    data = edit.data or LIBRARY.encode()
    assert str(xmp.read(data)) == edit.after
    assert xmp.edit(data, new, existing).data is None

"""All that the window can show is in reach of a translator. docs/translating.md has the rules that are held here."""

import ast
import builtins
import re
from itertools import pairwise
from string import Formatter

import pytest
from babel.messages import pofile

from scripts import messages as script
from tests.support.messages import TEXTS_OF, called, calls, messages, nodes_of, sources, texts

EXCUSE = "# not translated"
# The command line; the log and crash reports, which are for developers; what speaks only to the system.
ENGLISH = re.compile(r"cli/.*|ui/system/(log|crashes)\.py|ui/.*portal\.py|ui/accessibility/hotkey/x11\.py")
PHRASE = re.compile(r"[A-Za-z]{2}[,.:]? [A-Za-z{]|\} [a-z]{2}")
LABEL = re.compile(r"\W*&?[A-Z][a-z&]+\W*")
KEY = r"(\w+\+)*(Ctrl|Shift|Alt|Meta|F\d+|Return|Enter|Esc|Space|Tab|Del|Home|End|Up|Down|Left|Right|Pg\w+|\{\}|\S)"
# Keys; style sheets and markup; the command line; what the program is called.
CODE = re.compile(
    rf"{KEY}( {KEY})*|.*\w: [^;]+;.*|#\w.*|\s*<.*>\s*|desktop-vlm .*|(\{{\}}|\W)*Desktop VLM(\{{\}}|\W)*", re.DOTALL
)
NOT_FOR_PEOPLE = {"compile", "match", "fullmatch", "search", "sub", "findall", "TypeVar", "cast", "import_module"}
LOGGING = {"debug", "info", "warning", "error", "exception"}


def above(node):
    while node := getattr(node, "parent", None):
        yield node


def wording(node):
    """The text of a whole string literal, with {} for each field."""
    if isinstance(node, ast.JoinedStr):
        return "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return node.value if is_text and not isinstance(node.parent, ast.JoinedStr | ast.Expr) else ""


def is_code(node, text):
    if called(node.parent) in TEXTS_OF and node in node.parent.args[: TEXTS_OF[called(node.parent)]]:
        return True
    chain = [node, *above(node)]
    is_type = any(
        part in (getattr(whole, "annotation", None), getattr(whole, "returns", None))
        or (isinstance(whole, ast.Subscript) and getattr(whole.value, "id", "") == "Literal")
        for part, whole in pairwise(chain)
    )
    is_key = isinstance(node.parent, ast.Compare) or node in getattr(node.parent, "keys", ())
    is_bug = hasattr(builtins, called(node.parent) or "") and called(node.parent).endswith("Error")
    return is_type or is_key or is_bug or called(node.parent) in NOT_FOR_PEOPLE | LOGGING or bool(CODE.fullmatch(text))


def fault_kinds():
    classes = [node for _, _, nodes in sources() for node in nodes if isinstance(node, ast.ClassDef)]
    kinds = {"Error"}
    while more := {each.name for each in classes if kinds & set(map(ast.unparse, each.bases))} - kinds:
        kinds |= more
    return kinds


def escapes(file, lines, nodes, faults):
    """In the window's code, any phrase or capitalised word. Below it, any phrase in a fault of the app's own."""
    for node in nodes:
        text = wording(node)
        is_shown = PHRASE.search(text) or (file.startswith("ui/") and LABEL.fullmatch(text))
        if is_shown and not file.startswith("ui/"):
            raised = [called(each.exc) for each in above(node) if isinstance(each, ast.Raise)]
            is_shown = any(called(each) in faults for each in above(node)) or any(
                map(str.islower, filter(None, raised))
            )
        if is_shown and not is_code(node, text) and EXCUSE not in "".join(lines[node.lineno - 1 : node.end_lineno]):
            yield f"{file}:{node.lineno}: {text[:70]}"


def test_no_text_for_people_escapes_translation():
    faults = fault_kinds()
    found = [line for source in sources() if not ENGLISH.fullmatch(source[0]) for line in escapes(*source, faults)]
    assert not found, "\n".join([f"Put these through tr, or end their lines with `{EXCUSE}: why`.", *found])


@pytest.mark.parametrize(
    ("file", "code", "count"),
    [
        ("ui/a.py", 'button("&Save…"); label(f"{n} left"); tr("{x} left", x="the rest")', 3),
        ("ui/a.py", 'shortcut("Ctrl+Shift+Return", tr("Save")); name("quiet"); style("color: red;")', 0),
        ("a.py", 'if x: raise Error(f"{x} is gone.")\nraise self.fault("it is odd")', 2),
        ("a.py", 'ask("Describe this picture."); raise ValueError("a bug of ours")', 0),
    ],
)
def test_the_search_for_escapes_tells_text_from_code(file, code, count):
    assert len(list(escapes(file, code.split("\n"), nodes_of(code), {"Error"}))) == count


def test_each_call_has_literal_text_with_just_the_fields_that_it_is_given():
    wrong = []
    for file, call in calls():
        if not all(isinstance(text, str) and text for text in texts(call)):
            wrong.append(f"{file}:{call.lineno}: the text is not a literal")
            continue
        if any(isinstance(each, ast.JoinedStr) for each in above(call)):
            wrong.append(f"{file}:{call.lineno}: a call inside an f-string is not extracted")
        is_plural = called(call) == "trn"
        named = {name for _, name, _, _ in Formatter().parse("".join(texts(call))) if name is not None}
        given = {keyword.arg for keyword in call.keywords}
        if named - {is_plural and "count"} != given or len(call.args) != 1 + 2 * is_plural:
            wrong.append(f"{file}:{call.lineno}: the arguments are not the fields {sorted(named)}")
    assert not wrong, "\n".join(wrong)


def test_nothing_is_translated_before_the_language_is_chosen():
    """Only the window's own modules are imported after that."""

    def is_on_import(call):
        chain = [call, *above(call)]
        return not any(
            isinstance(whole, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)
            and not isinstance(part, ast.arguments)
            for part, whole in pairwise(chain)
        )

    early = [(file, call) for file, call in calls() if not file.startswith("ui/") and called(call) != "for_later"]
    assert [f"{file}:{call.lineno}" for file, call in early if is_on_import(call)] == []


def test_english_plurals_are_made_only_for_the_command_line():
    users = {file for file, _, nodes in sources() for node in nodes if called(node) == "plural"}
    assert users and {file for file in users if not file.startswith("cli/")} == set()


def test_the_script_extracts_every_message_and_keeps_a_catalogue_s_translations(tmp_path):
    template, file = script.template(), tmp_path / "pl.po"
    assert {message.id for message in template if message.id} == messages()
    script.write(file, template)
    file.write_text(file.read_text("utf-8").replace('"Stopped."\nmsgstr ""', '"Stopped."\nmsgstr "Stój."'), "utf-8")
    script.write(file, template)
    catalog = pofile.read_po(file.read_text("utf-8").splitlines())
    assert (catalog["Stopped."].string, catalog.num_plurals, len(catalog)) == ("Stój.", 3, len(template))
    assert "notation" in catalog["1,234.5"].auto_comments[0]

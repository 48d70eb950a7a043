"""A spam filter, as a person runs it."""

import csv
import io
import json
from pathlib import Path

import pytest

import priorly as pr

MODEL = "filter.priorly"
ENVELOPE = b"From someone@example.com Mon Jan  1 00:00:00 2024\n"


@pytest.fixture
def predict(command):
    command(f"train examples/mail -o {MODEL}")
    return lambda arguments, stdin=b"": list(
        csv.DictReader(io.StringIO(command(f"predict {MODEL} {arguments}", stdin).out))
    )


def mailbox(label):
    mails = sorted(Path("examples/mail", label).iterdir())
    Path(f"{label}.mbox").write_bytes(b"".join(ENVELOPE + mail.read_bytes() + b"\n" for mail in mails))
    return f"{label}.mbox"


@pytest.mark.parametrize(
    "text",
    [
        "Claim your free prize now!",
        "Hello,\n\nclaim your prize, now, for free!\nClick here; today",
        "Text, or click now\nfor a free prize!",
        "Spam, free cash now!",
        '"Free" cash\tnow!\n',
        "恭喜您！\n立即点击链接，免费领取现金大奖",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_plain_message_needs_no_flag(predict, text, encoding):
    Path("note.txt").write_text(text, encoding)
    model = pr.load(MODEL)
    expected = model.predict_proba([text])[0, 1]
    for (row,) in (predict("note.txt"), predict("-", text.encode(encoding))):
        assert float(row["p_spam"]) == pytest.approx(expected)
    assert model.predict_proba(Path("note.txt"))[0, 1] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("table", "flag"),
    [
        (b"text\nfree prize!\nlunch at noon\n", ""),
        (b'id,"Text"\n1,free prize!\n2,lunch at noon\n', ""),
        (b"Inbox export\n\nid;text\n1;free prize!\n2;lunch at noon\n", ""),
        (b"free prize!\tspam\nlunch at noon\tham\n", ""),
        (b'{"text": "free prize!"}\n{"text": "lunch at noon"}\n', ""),
        (b"free prize, now, today!\nlunch at noon\n", "--no-header"),
    ],
)
def test_a_table_on_standard_input_is_still_a_table(predict, table, flag):
    assert [row["prediction"] for row in predict(f"- {flag}", table)] == ["spam", "ham"]


def test_an_empty_message_gets_the_prior(predict):
    assert [float(row["p_spam"]) for row in predict("-")] == [0.5]


def test_a_delivered_mail_is_one_message_and_a_mailbox_names_each(predict):
    delivered = ENVELOPE + Path("examples/message.eml").read_bytes() + b"\nFrom now on, free!\n"
    (row,) = predict("- --loss examples/mail-loss.csv", delivered)
    assert (next(iter(row)), row["action"]) == ("prediction", "drop")
    assert predict("-", Path(mailbox("ham")).read_bytes())[-1]["message"] == "standard input, message 10"
    assert Path(predict("examples/mail/spam")[0]["message"]) == Path("examples/mail/spam/01.eml")


def test_mailboxes_are_given_with_their_classes(command, predict):
    from_folders = predict("examples/message.eml")
    command(f"train ham={mailbox('ham')} spam={mailbox('spam')} -o {MODEL}")
    assert predict("examples/message.eml") == from_folders
    assert "no file 'junk.mbox'" in command(f"train spam=junk.mbox -o {MODEL}", status=2).err


def test_a_correction_equals_having_learned_the_right_class(command, predict):
    command(f"train examples/mail spam=examples/message.eml --like {MODEL} -o right.priorly")
    command(f"update {MODEL} examples/message.eml --label ham")
    command(f"correct {MODEL} - --was ham --label spam", Path("examples/message.eml").read_bytes())
    assert Path(MODEL).read_bytes() == Path("right.priorly").read_bytes()


@pytest.mark.parametrize(
    ("classes", "cure"), [("--was ham --label spam", "priorly update"), ("--was ham --label spma", "mean 'spam'")]
)
def test_a_wrong_correction_changes_nothing(command, predict, classes, cure):
    before = Path(MODEL).read_bytes()
    assert cure in command(f"correct {MODEL} examples/message.eml {classes}", status=2).err
    assert Path(MODEL).read_bytes() == before


def test_a_message_to_learn_needs_its_class(command, predict):
    assert "--label" in command(f"update {MODEL} -", b"free cash", status=2).err


def test_recalibrating_changes_the_weights_and_learns_nothing(command, predict):
    before = predict("examples/message.eml")
    Path("fresh.csv").write_text("text,label\nfree lunch now!,ham\nclick the report,ham\nyour invoice,spam\n")
    assert json.loads(command(f"recalibrate {MODEL} fresh.csv --json").out)["rows"] == 20
    assert float(predict("examples/message.eml")[0]["p_spam"]) < float(before[0]["p_spam"])

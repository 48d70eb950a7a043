"""The model file: what was saved keeps opening, and a bad file gets a clear error."""

import json
import zipfile

import numpy as np
import pytest

import priorly as pr
from tests.stored import models
from tests.stored.damage import damaged_copies

STORED = sorted(models.FOLDER.glob("*/*.priorly"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_model_opens_whole(path):
    expected = json.loads(path.with_suffix(".json").read_text("utf-8"))
    for found, stored in zip(models.answers(pr.load(path)), expected, strict=True):
        np.testing.assert_allclose(found, stored, atol=1e-9)


def test_every_model_of_this_format_is_stored():
    assert sorted(path.stem for path in STORED if path.parent == models.CURRENT) == sorted(models.MAKERS)


@pytest.mark.parametrize("name", models.MAKERS)
def test_a_damaged_file_raises_only_input_error(name, tmp_path):
    refused = 0
    for content in damaged_copies(models.CURRENT / f"{name}.priorly", seed=0, count=40):
        (tmp_path / "model").write_bytes(content)
        try:
            with np.errstate(all="ignore"):
                models.answers(pr.load(tmp_path / "model"))
        except pr.InputError:
            refused += 1
    assert refused > 10


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"format": "other"}, "not a priorly model"),
        ({"format": "priorly", "version": 999}, "Upgrade priorly"),
        ({"format": "priorly", "version": 1, "type": "NaiveBayes", "state": {}}, "damaged"),
        ({"format": "priorly", "version": 1, "type": "Forest", "state": {}}, "of type 'Forest'"),
    ],
)
def test_a_foreign_or_newer_file(document, message, tmp_path):
    with zipfile.ZipFile(tmp_path / "model", "w") as archive:
        archive.writestr("model.json", json.dumps(document))
    with pytest.raises(pr.InputError, match=message):
        pr.load(tmp_path / "model")

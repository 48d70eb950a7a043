import numpy as np
import pytest

import priorly as pr
from tests.shared import PROJECT, shared


@pytest.mark.parametrize("model", [pr.NaiveBayes(), pr.SPODE(), pr.TAN()], ids=repr)
@pytest.mark.parametrize(("name", "target"), [("labor.arff", "class"), ("soybean.arff", "class")])
def test_the_network_has_the_same_posteriors(model, name, target):
    table = pr.read_table(shared(f"tables/{name}"))
    numbers = {column: "binned" for column, dtype in table.schema.items() if dtype.is_numeric()}
    net = model.set_params(columns=numbers).fit(table, target).to_network()
    assert net.states(target) == model.classes_.tolist()
    np.testing.assert_allclose(net.predict_proba(table.drop(target), target), model.predict_proba(table), atol=1e-9)


def test_the_arcs_are_the_tree_and_the_class():
    net = pr.TAN().fit(PROJECT / "examples" / "weather.csv", "play").to_network()
    assert net.parents("humidity") == ["play", "temperature"]
    day = {"outlook": "sunny", "temperature": "cool", "humidity": "high", "windy": True}
    assert net.query("play", day)["no"] == pytest.approx(0.4)


def test_a_class_without_a_name_gets_one_that_is_free():
    assert pr.NaiveBayes().fit([{"label": "a"}, {"label": "b"}], [0, 1]).to_network().variables == ["label_", "label"]


def test_a_column_that_is_no_category_is_refused():
    with pytest.raises(pr.InputError, match=r"'x' is gaussian.*binned"):
        pr.NaiveBayes().fit([{"x": 1.5}, {"x": 2.5}], [0, 1]).to_network()

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

import lsm_core as lsm
from lsm_core.binning import Classes
from lsm_core.factor import Factor
from lsm_core.models.bivariate import Bivariate
from lsm_core.models.combined import blend_importances
from lsm_core.models.gam import Gam, _penalised_fit
from lsm_core.models.learner import target_encoding
from lsm_core.models.svm import Svm
from lsm_core.settings import Settings
from lsm_core.settings.methods import Ahp

FACTORS = {
    "rock": Factor("rock", "categorical", legend={3: "a", 10: "b", 11: "c", 40: "never seen"}),
    "aspect": Factor("aspect", "circular"),
    "rain": Factor("rain", rising=True),
    "cover": Factor("cover", "categorical", legend={1: "forest", 2: "never seen"}),
}
NAMES = ["slope", "rock", "aspect", "rain", "cover", "level"]
SETTINGS = Settings.model_construct(
    ahp=Ahp(factors=NAMES, matrix=np.outer([4, 2, 1, 1, 1, 1], [0.25, 0.5, 1, 1, 1, 1]).tolist())
)


@pytest.fixture(scope="module")
def sample():
    """Slope and the middle rock matter. Rain misleads: here, more of it is safer."""
    rng, n = np.random.default_rng(0), 700
    columns = rng.uniform(0, 40, n), rng.choice([3, 10, 11], n), rng.uniform(0, 360, n)
    X = pd.DataFrame(dict(zip(NAMES, [*columns, rng.gamma(3, 30, n), 1, 5.0], strict=True)))
    odds = (X.slope - 27) / 5 + 2 * (X.rock == 10) - (X.rain - 90) / 100
    return X.astype("float32"), (rng.random(n) < expit(odds)).to_numpy()


@pytest.mark.parametrize("name", lsm.MODELS)
def test_every_model_learns_and_copes_with_odd_classes(name, sample):
    X, y = sample
    model = clone(lsm.make_model(name, SETTINGS, FACTORS)).fit(X[:500], y[:500])
    scores = model.susceptibility(X[500:])
    assert roc_auc_score(y[500:], scores) > 0.8
    assert np.mean(model.predict(X[500:]) == y[500:]) > 0.7
    assert model.importances_.idxmax() == "slope"
    assert model.importances_.sum() == pytest.approx(1)
    assert np.isfinite(model.susceptibility(X.assign(rock=40, cover=2, aspect=-1, slope=99))).all()
    reordered = X[500:].iloc[::-1, ::-1]
    assert pickle.loads(pickle.dumps(model)).susceptibility(reordered)[::-1] == pytest.approx(
        scores, abs=1e-6
    )


@pytest.mark.parametrize("name", ["xgboost", "logistic", "gam", "svm", "certainty_factor"])
def test_a_class_code_is_never_a_number(name, sample):
    X, y = sample
    legend = {7: "b", 8: "c", 500: "a"}
    recoded = X.assign(rock=X.rock.map({3: 500, 10: 7, 11: 8}))
    factors = FACTORS | {"rock": Factor("rock", "categorical", legend=legend)}
    first = lsm.make_model(name, None, FACTORS).fit(X, y).susceptibility(X)
    second = lsm.make_model(name, None, factors).fit(recoded, y).susceptibility(recoded)
    assert second == pytest.approx(first, abs=1e-4)


def test_more_rain_never_lowers_the_default_score_even_if_the_rows_say_so(sample):
    X, y = sample
    totals = np.linspace(0, 500, 60)

    def steps(name):
        model = lsm.make_model(name, None, FACTORS).fit(X, y)
        return np.diff([model.susceptibility(X.assign(rain=mm)) for mm in totals], axis=0)

    assert steps("ensemble").min() >= 0
    assert steps("xgboost").min() < -0.01


def test_the_ensemble_is_the_mean_of_its_members_log_odds(sample):
    X, y = sample
    model = lsm.make_model("ensemble", None, FACTORS).fit(X, y)
    members = [logit(member.susceptibility(X).astype(float)) for member in model.members_]
    assert model.susceptibility(X) == pytest.approx(expit(np.mean(members, axis=0)), abs=1e-5)


def test_the_blend_learns_from_80_percent_and_is_combined_on_the_rest(sample):
    X, y = sample
    model = lsm.make_model("blend", None, FACTORS).fit(X, y)
    assert len(model.members_[0].estimator_.estimators_samples_[0]) <= 560
    assert model.members_[0].estimator_._n_samples == 560
    scores = np.array([member.susceptibility(X) for member in model.members_])
    expected = expit(model.coefficients_ @ scores + model.intercept_)
    assert model.susceptibility(X) == pytest.approx(expected, abs=1e-5)


def test_yiyang_blend_importances(printed):
    table = printed("yiyang_importance")
    members = table[["random_forest", "xgboost", "catboost"]].to_numpy().T * [[1], [7], [100]]
    found = blend_importances(members, 5 * np.array([0.320418, 0.447040, 0.232543]))
    assert found == pytest.approx(table.blend.values, abs=2e-6)


def test_a_member_with_a_negative_coefficient_counts_for_nothing():
    assert blend_importances(np.eye(3), np.array([3, -2, 1])).tolist() == [0.75, 0, 0.25]
    assert blend_importances(np.eye(2), np.array([-3, -2])).tolist() == [0.5, 0.5]


def test_smoothed_target_encoding():
    values, y = np.array([3, 3, 3, 10, 10, 10.0]), np.array([1, 1, 1, 0, 0, 0], bool)
    encode = target_encoding(Classes(FACTORS["rock"]), values, y, smoothing=2)
    assert encode(np.array([3, 10, 11.0])) == pytest.approx([(3 + 1) / 5, 1 / 5, 0.5])


def test_a_bivariate_index_by_hand():
    X = pd.DataFrame({"rock": [3, 3, 3, 10, 3, 10, 10, 10], "aspect": [0, 0, 90, 90] * 2})
    y = [1, 1, 1, 1, 0, 0, 0, 0]
    model = lsm.make_model("frequency_ratio", None, FACTORS).fit(X, y)
    asked = pd.DataFrame({"rock": [3, 10, 40], "aspect": [359, 90, 90]})
    assert model.susceptibility(asked) == pytest.approx([3 + 1, 1 / 3 + 1, 1 + 1])
    assert model.predict(X).tolist() == [1, 1, 1, 0, 1, 0, 0, 0]
    weights = lsm.judgements([[1, 3], ["", 1]], ["rock", "aspect"])
    weighted = Bivariate(factors=FACTORS, rating="information_value", weights=weights).fit(X, y)
    assert weighted.susceptibility(asked)[:2] == pytest.approx(0.75 * np.log([3, 1 / 3]))


def test_the_information_value_is_weighted_by_another_models_importances(sample):
    X, y = sample
    settings = Settings.model_construct(model={"weighted_information_value": {"weights": "gam"}})
    model = lsm.make_model("weighted_information_value", settings, FACTORS).fit(X, y)
    weights = lsm.make_model("gam", None, FACTORS).fit(X, y).importances_.to_numpy()
    plain = lsm.make_model("information_value", None, FACTORS).fit(X, y)
    expected = weights @ plain.effects(plain.columns(X))
    assert model.susceptibility(X) == pytest.approx(expected, abs=1e-5)


def test_the_regression_table_agrees_with_statsmodels(sample):
    X, y = sample[0][["slope", "rock", "rain"]], sample[1]
    model = lsm.make_model("logistic", None, FACTORS).fit(X, y)
    formula = f"y ~ slope + rain + C(rock, Treatment({X.rock.mode()[0]}))"
    other = smf.logit(formula, X.astype(float).assign(y=y.astype(int))).fit(disp=0)
    order = [3, 1, 2, 4, 0]
    table = model.table_.dropna()
    assert table.B.values == pytest.approx(other.params.values[order], rel=1e-4)
    assert table.SE.values == pytest.approx(other.bse.values[order], rel=1e-4)
    assert table.p.values == pytest.approx(other.pvalues.values[order], rel=1e-2)
    joint = model.table_.query("factor == 'rock' and df == 2").Wald.item()
    assert joint == pytest.approx(other.wald_test(np.eye(5)[1:3], scalar=True).statistic, rel=1e-4)
    even_odds = expit(other.fittedvalues - logit(y.mean()))
    assert model.susceptibility(X) == pytest.approx(even_odds.values, abs=1e-4)


def test_ecuadors_published_regression(data):
    model = lsm.open_study(data / "ecuador/table.toml").run("logistic")["logistic"]
    expected = {"slope": 0.07901, "cplan": -28.94, "cprof": -17.56, "elev": 0.000179}
    found = model.model.table_.set_index("factor").B.drop("constant").to_dict()
    assert found == pytest.approx(expected | {"log10_carea": -2.275}, rel=1e-3)
    assert model.skill("training").auc == pytest.approx(0.8216, abs=1e-4)


def test_cf_logistic_regresses_on_certainty_factors(sample):
    X, y = sample[0][["slope", "rock"]], sample[1]
    index = lsm.make_model("certainty_factor", None, FACTORS).fit(X, y)
    a, b = index.effects(index.columns(X)).astype(float)
    other = smf.logit("y ~ a + b", pd.DataFrame({"a": a, "b": b, "y": y * 1})).fit(disp=0)
    table = lsm.make_model("cf_logistic", None, FACTORS).fit(X, y).table_
    assert table.B.values == pytest.approx(other.params.values[[1, 2, 0]], rel=1e-4)


def test_the_spline_solver_finds_the_bounded_optimum():
    rng = np.random.default_rng(0)
    design = np.vstack([np.ones(400), rng.random((4, 400))]).astype("f4")
    y = rng.random(400) < expit(np.array([-1, 2, -2, 1, -1]) @ design)
    weight, floor = np.where(y, 1, y.sum() / (~y).sum()), [-np.inf, 0, 0, -np.inf, -np.inf]

    def loss(b):
        return weight @ (np.logaddexp(0, b @ design) - y * (b @ design)) + b @ b

    best = minimize(loss, np.zeros(5), bounds=[(low, None) for low in floor], tol=1e-12).x
    assert _penalised_fit(design, y, 2 * np.eye(5), np.array(floor)) == pytest.approx(
        best, abs=1e-3
    )


def test_the_spline_model_recovers_a_hump():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"slope": rng.uniform(0, 60, 20_000)})
    model = Gam(smoothness=1, shrinkage=0.1).fit(
        X, rng.random(len(X)) < expit(1 - abs(X.slope - 30) / 15)
    )
    odds = logit(model.susceptibility(pd.DataFrame({"slope": [6, 30, 54]})))
    assert np.diff(odds) == pytest.approx([1.6, -1.6], abs=0.2)


def test_the_svm_margin_is_libsvms(sample):
    X, y = np.random.default_rng(0).normal(size=(700, 3)), sample[1]
    expected = SVC(C=2).fit(X, y).decision_function(X)
    assert Svm(C=2).fit(X, y).decision_function(X) == pytest.approx(expected, abs=1e-3)
    # A logistic curve's constant makes the mean score the share of landslides.
    assert Svm().fit(X, y).predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.005)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"xgboost": {"max_dept": 2}}, "model.xgboost: unknown setting 'max_dept'. Did you mean"),
        ({"catboost": {"train_dir": "here"}}, "unknown setting 'train_dir'"),
        ({"logistic": {"C": 1}}, "unknown setting 'C'"),
        ({"ahp": {}}, "your own judgements"),
    ],
)
def test_wrong_model_settings(table, message):
    with pytest.raises(lsm.InputError, match=message):
        lsm.make_model(next(iter(table)), Settings.model_construct(model=table))


def test_an_index_is_cut_at_its_youden_point(sample):
    X, y = sample
    model = lsm.make_model("information_value", None, FACTORS).fit(X, y)
    scores = model.susceptibility(X)
    flagged = scores > np.r_[model.threshold_, scores][:, None]
    youden = flagged[:, y].mean(axis=1) - flagged[:, ~y].mean(axis=1)
    assert youden[0] == youden.max() > 0.4

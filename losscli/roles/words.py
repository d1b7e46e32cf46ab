"""What the words of a column's name say about it, in any case and with any separator."""

import re
from functools import lru_cache

from losscli.core.names import usual_form
from losscli.core.records import record


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A clear word is evidence by itself. A faint one has other meanings, so the values must agree.
_TRUTH = _words("actual actuals gold groundtruth gt measured obs observed true truth")
_TARGET = _TRUTH | _words("label labels target targets")
_FAINT_TARGET = _words(
    "answer class correct exp expected experiment experimental expt ground measurement "
    "observation outcome real realised realized ref reference result y"
)
_PREDICTION = _words(
    "fcst fitted forecast forecasted forecasts hat oof pred predict predicted prediction "
    "predictions preds yhat"
)
_FAINT_PREDICTION = _words(
    "calc calculated est estimate estimated fit guess hyp hypothesis inferred ml model modeled "
    "modelled out output proj projected sim simulated"
)
_MODELS = _words(
    "arima baseline catboost cnn elasticnet ensemble ets gbm knn lasso lgb lgbm lightgbm logreg "
    "lstm mlp naive ols prophet rf ridge svm svr xgb xgboost"
)
_SCORE = _words(
    "conf confidence decision logit logits p posterior prob proba probabilities probability probs "
    "score scores softmax"
)
_ROLES = _TARGET | _FAINT_TARGET | _PREDICTION | _FAINT_PREDICTION | _words("value values")

FOLDS = _words("batch epoch fold iter iteration kfold repeat resample seed split step trial")
TIMES = _words("date datetime day ds dt hour month period quarter t time timestamp week year")
METRICS = _words(
    "acc accuracy ae ape correct covered em entropy err error errors f1 mae mape mse resid "
    "residual residuals rmse wrong"
)
# These may as well be what is predicted: an insurer's loss, a day's high.
FAINT_METRICS = _words("delta diff difference hit loss match")
BOUNDS = _words(
    "ci hi high lb lo low lower lwr max quantile sd se sigma std stddev stdev ub unc uncertainty "
    "upper upr var variance"
)
# The values at another time or on another scale, or a model's second choice.
ASIDES = _words("horizon lag prev previous rolling scaled second")
# What a run records beside its predictions.
MEASUREMENTS = _words("duration elapsed latency ms runtime sec seconds secs timestamp")

_GLUED = re.compile(
    r"(?<![a-z])(y(?=true|pred|act|obs|prob)|actual(?!s)|predicted|observed|"
    r"(?:true|pred)(?=label|class|val|prob|score|y\b))"
)
# The same words in the Romance languages and some others: predicción, probabilité, observado.
_COGNATES = re.compile(r"(?:(pred)i(?!ctor|cate)[cktç]|(prob)abil|(obs)erv(?:ad|é))[^\W\d_]*")
_PATTERNS = {
    "f1": re.compile(r"(?<![a-z])f1(?!\d)"),
    "pred": re.compile(r"^scored_"),  # `scored.class`, but not `goals_scored`
    "quantile": re.compile(r"(?<![a-z\d])([pq](0_)?(?!50?\b)\d\d|2_5|97_5)(?!\d)"),
}
_WORD = re.compile(r"[^\W\d_]+|\d+")


@record
class Name:
    words: frozenset[str]

    @property
    def says_truth(self) -> bool:
        return self.says_target and bool(self.words & _TRUTH)

    @property
    def says_target(self) -> bool:
        return self.hints_at_target and bool(self.words & _TARGET)

    @property
    def hints_at_target(self) -> bool:
        is_expectation = "expected" in self.words and self.subject  # as expected goals are
        has_word = self.words & (_TARGET | _FAINT_TARGET)
        return bool(has_word) and not (self.says_prediction or is_expectation)

    @property
    def says_prediction(self) -> bool:
        return bool(self.words & _PREDICTION)

    @property
    def hints_at_prediction(self) -> bool:
        return bool(self.words & (_PREDICTION | _FAINT_PREDICTION)) and not self.says_truth

    @property
    def names_a_model(self) -> bool:
        return bool(self.words & _MODELS)

    @property
    def is_of_something_else(self) -> bool:
        """Whether it has a subject that is no model, as `rain_forecast` has but not `xgb_pred`."""
        has_subject = any(word.isalpha() and len(word) > 2 for word in self.subject)
        return has_subject and not self.names_a_model

    @property
    def says_score(self) -> bool:
        return bool(self.words & _SCORE)

    @property
    def says_logit(self) -> bool:
        is_of_a_logit_model = self.words & {"model", "p", "prob", "proba"}
        return bool(self.words & {"logit", "logits"}) and not is_of_a_logit_model

    @property
    def subject(self) -> frozenset[str]:
        """What the column is about: `price`, in `Predicted price` as in `price_true`."""
        return self.words - _ROLES - _SCORE

    @property
    def stem(self) -> frozenset[str]:
        """Like the subject, but `y` and `label` count, as they may be one of several outputs."""
        return self.words - _TRUTH - _PREDICTION - _SCORE


@lru_cache(maxsize=1 << 16)
def name_of(text: str) -> Name:
    form = _GLUED.sub(r"\1_", usual_form(text))
    form = _COGNATES.sub(lambda found: "".join(found.groups("")), form)
    found = (word for word, pattern in _PATTERNS.items() if pattern.search(form))
    return Name(frozenset([*_WORD.findall(form), *found]))

"""What the name of a metric says: which way is better, and which values it can take."""

import re
from dataclasses import dataclass
from math import inf


@dataclass(frozen=True)
class Nature:
    higher_is_better: bool
    least: float = -inf
    most: float = inf
    may_be_percent: bool = False  # and then up to 100 times the most


_SHARE, _FIT = Nature(True, 0, 1, True), Nature(True, -inf, 1, True)
_ERROR, _RATE = Nature(False, 0), Nature(False, 0, inf, True)
# Without the marks between words, so that log_loss, LogLoss and logloss are one.
_NAMES = {
    _SHARE: "acc accuracy balacc bacc auc auroc rocauc aucroc prauc aucpr auprc aupr ap map mrr "
    "precision recall sensitivity specificity f fmeasure fbeta jaccard iou miou dice ndcg hitrate "
    "bleu rouge rougel meteor chrf em exactmatch top pass successrate winrate nmi mutualinfo "
    "vmeasure homogeneity completeness",
    _FIT: "r rsquared rsq explainedvariance mcc matthews corrcoef corr correlation pearson "
    "spearman kappa ari adjustedrand adjustedmutualinfo ssim",
    Nature(True): "reward return psnr elbo elo likelihood loglik throughput",
    _ERROR: "loss logloss entropy perplexity ppl bpb bpc brier ece mse rmse nrmse msle rmsle mae "
    "medae mase crps squarederror absoluteerror logerror maxerror deviance fid lpips regret "
    "runtime latency traintime trainingtime trainseconds fittime inferencetime predicttime "
    "walltime stepstothreshold",
    _RATE: "err error errorrate mape smape wer cer ter eer",
    Nature(False): "nll gap aic bic",
}
_NATURES = {name: nature for nature, names in _NAMES.items() for name in names.split()}
# These may follow a name, and change nothing about it.
_QUALIFIERS = (
    "test val valid validation dev eval train cv mean avg median best final last score value "
    "metric macro micro weighted samples ovr ovo percent pct at k"
)
# After these, a name may mean its opposite.
_TURNING = {"inv", "inverse", "minus", "one", "delta", "diff", "drop", "change", "std", "sd", "var"}


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def nature_of(name: str) -> Nature | None:
    """Go by the last words of a name, such as `val/top1_acc` or scikit-learn's `neg_log_loss`."""
    if arrow := re.search("[↑↓]", name):
        plain, is_up = nature_of(name.replace(arrow[0], "")), arrow[0] == "↑"
        return plain if plain and plain.higher_is_better == is_up else Nature(is_up)
    words = words_of(name)
    while words and words[-1] in _QUALIFIERS.split():
        words.pop()
    if _TURNING & {*words} or re.search(r"(?<!\w)1(00)? ?[-−/] ?[A-Za-z]", name):
        return None
    if re.search(r"(?i)(?<![a-z])d2(?!\d)", name):  # scikit-learn's share of an error explained
        return _FIT
    endings = ("".join(words[start:]) for start in range(len(words)))
    found = next((ending for ending in endings if ending in _NATURES), None)
    if found is None or (found in ("r", "f") and not re.search(r"(?i)[rf]\^?[\d²]", name)):
        return None
    nature = _NATURES[found]
    if "@" in name and not nature.higher_is_better:  # a ranking's metric, such as ERR@10
        return None
    if {"neg", "negative", "negated"}.isdisjoint(words) or "likelihood" in words[:-1]:
        return nature
    if nature.most == 1:  # which may be that of the negative class
        return None
    return Nature(not nature.higher_is_better, -nature.most, -nature.least)

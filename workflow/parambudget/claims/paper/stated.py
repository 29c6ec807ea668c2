"""What the paper says. Accuracies are in percent, as it prints them."""

from parambudget.study.training import Training

TITLE = "Depth vs. Width in Neural Networks under a Fixed Parameter Budget"

DATASET = "mnist"
SEEDS = 3
# The paper describes both initialisations, so either is its set-up.
TRAINING = Training(
    epochs=20, batch_size=64, optimizer="adam", learning_rate=1e-3, activation="relu"
)
WIDTHS = {
    "ultra_wide": (127,),
    "wide": (110, 85),
    "normal": (105, 80, 50),
    "deep": (95, 75, 60, 50),
    "ultra_deep": (90, 70, 60, 50, 40),
}
PARAMETERS = {
    "ultra_wide": 100_975,
    "wide": 96_645,
    "normal": 95_465,
    "deep": 89_895,
    "ultra_deep": 86_780,
}
SMALLEST_COUNT_PERCENT_BELOW_LARGEST = 14

ACCURACY_RANGE = (97.52, 97.87)
ACCURACY_SPREAD = 0.35
CONVERGENCE_THRESHOLD = 90
SHALLOW = ("ultra_wide", "wide")
DEEPER = ("deep", "ultra_deep")
SD_BOUND = 0.25
LEAST_VARIABLE = ("ultra_wide", "deep")
GAP_RANGE = (1.665, 1.984)
SMALLEST_GAP = "deep"
DEEPEST = "ultra_deep"

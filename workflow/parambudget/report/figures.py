"""Which figures a study gets: those that answer its question, and none that repeats another."""

from parambudget.report.inputs import StudyInputs


def figures_of(inputs: StudyInputs) -> set[str]:
    """The names of the report's own figures. An add-on chooses its own."""
    study, dataset, has_rates = inputs.study, inputs.lone_dataset, len(inputs.rates) > 0
    has_pairs = len(study.architectures) > 1
    wanted = {"exchange_rate": has_rates, "across_datasets": not dataset and has_pairs}
    wanted["score_against_depth"] = bool(study.sweeps) and len(inputs.best) > 0
    wanted["difference_against_examples"] = has_pairs and len(study.vary.subset) > 1
    if dataset:
        has_conditions = len(inputs.by_condition()) > 1
        of_add_ons = {name for addition in inputs.additions for name in addition.metrics}
        asked_about = {dataset.primary.name, *of_add_ons}
        tuned = {name for arm in dataset.arms for name in arm.variant.tuned}
        has_one_sweep = tuned == {"learning_rate"} and study.splits == 1
        wanted |= {
            "main_result": not has_conditions,
            "across_conditions": has_conditions,
            # `main_result` has the pairs' differences too, but only in the primary metric.
            "forest_plot": has_pairs and (has_conditions or bool(of_add_ons)),
            "learning_curves": True,
            "early_curves": "steps_to_threshold" in asked_about and len(dataset.table("steps")) > 0,
            # Random labels are there to be overfitted.
            "overfitting_gap": dataset.task.gap.name in asked_about
            or any(study.values("random_labels")),
            # Otherwise the main figure shows each seed's test score.
            "accuracy_by_seed": dataset.primary != dataset.test_metric,
            # The figure of the exchange rates has the scores against both parameters and FLOPs.
            "accuracy_against_budget": len(study.vary.budget) > 1 and not has_rates,
            "accuracy_against_compute": dataset.has_other_families and not has_rates,
            "learning_rate_sweep": has_one_sweep,
            "tuning_progress": bool(tuned) and not has_one_sweep,
        }
    return {name for name, is_wanted in wanted.items() if is_wanted}

"""What `builtin` gains and forgets when it is fine-tuned on generated forms, with and without the default pull."""

import csv
import random
import tempfile
from pathlib import Path

import mc_plugins
from benchmarks.harness import DEV, record

_FORMS = 30
_FIRST_NAMES = ("Ada", "Bram", "Cleo", "Dev", "Edda", "Femi", "Gus", "Hana", "Ivo", "Juno", "Kai", "Lena")
_SYLLABLES = ("bar", "den", "fol", "gram", "hol", "kes", "lin", "mor", "nes", "ros", "tam", "vik")
_MONTHS = ("January", "March", "April", "June", "August", "October", "November")
_QUESTIONS = {
    "Supplier": "Who is the supplier?",
    "Customer": "Who is the customer?",
    "Contact": "Who is the contact?",
    "Issued": "When was it issued?",
    "Due": "When is it due?",
}
# `builtin` reads these forms without a mistake if their labels are English.
_LABELS = {
    "Supplier": "Lieferant",
    "Customer": "Kunde",
    "Contact": "Ansprechpartner",
    "Issued": "Ausgestellt",
    "Due": "Zahlbar",
    "Tax": "Steuer",
    "Total": "Summe",
    "Plan": "Tarif",
    "Branch": "Filiale",
    "Status": "Zustand",
    "Account": "Konto",
}
_CHOICES = {
    "Plan": ("basic", "gold", "family plus", "student"),
    "Branch": ("Oslo", "Cape Town", "Lima", "Graz", "Pune"),
    "Status": ("open", "closed", "on hold"),
}


def write_forms(path: Path, seed: int, forms: int = _FORMS) -> Path:
    """Five English questions on each form, whose labels are German. Every name and figure is made up."""
    rng = random.Random(seed)

    def name() -> str:
        return "".join(rng.sample(_SYLLABLES, 2)).title()

    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["question", "context", "answer"])
        for _ in range(forms):
            values = {key: f"{name()} {rng.choice(['Ltd', 'Works', 'Foods'])}" for key in ("Supplier", "Customer")}
            values["Contact"] = f"{rng.choice(_FIRST_NAMES)} {name()}"
            for key in ("Issued", "Due"):
                values[key] = f"{rng.randint(1, 28)} {rng.choice(_MONTHS)} {rng.randint(2019, 2026)}"
            values |= {key: f"${rng.uniform(10, 9000):,.2f}" for key in ("Tax", "Total")}
            values |= {key: rng.choice(choices) for key, choices in _CHOICES.items()}
            values["Account"] = str(rng.randrange(10**7, 10**8))
            keys = rng.sample(list(values), 8)
            form = "\n".join(f"{_LABELS[key]}: {values[key]}" for key in keys)
            for key in rng.sample(keys, 5):
                table.writerow([_QUESTIONS.get(key, f"What is the {key.lower()}?"), form, values[key]])
    return path


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        training, new = write_forms(folder / "training.csv", 0), write_forms(folder / "new.csv", 1, 4 * _FORMS)
        models: dict[str, str | Path] = {"builtin": "builtin"}
        for label, overrides in (("without_pull", {"trainer.pull_to_initial": 0}), ("default", {})):
            models[label] = folder / label
            mc_plugins.finetune("builtin", training, folder / label, overrides=overrides)
        figures = {
            label: {"new_forms": mc_plugins.evaluate(model, new)["f1"], "dev": mc_plugins.evaluate(model, DEV)["f1"]}
            for label, model in models.items()
        }
    record("forgetting", figures)


if __name__ == "__main__":
    main()

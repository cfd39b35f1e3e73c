"""vercel-plugin's own rules, against the answers that the plugin gives."""

import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.corpus

HELD_OUT = Path(__file__).parents[1] / "data/prompts/vercel-held-out.jsonl"


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


@pytest.fixture
def explain(rig, corpus):
    rig.save("package.json", "{}")

    def ask(questions):
        stdin = "".join(json.dumps(question) + "\n" for question in questions)
        done = rig.run("explain", "--batch", "--rules", corpus / "vercel/engine", stdin=stdin)
        return [json.loads(line) for line in done.stdout.splitlines()]

    return ask


def agrees(case, answer, minimum):
    expect = case["expect"]
    if case["kind"] == "prompt":
        return sorted(name for name, score in answer["scores"].items() if score >= minimum[name]) == expect["matched"]
    if case["kind"] == "validate":
        found = [{key: one[key] for key in ("rule", "line", "severity")} for one in answer["violations"]]
        return found == expect["violations"]
    return (answer["matched"], answer["ranked"]) == (expect["matched"], expect["ranked"])


def test_cases_agree_with_the_plugin_except_where_it_is_wrong(explain, corpus):
    cases = lines(corpus / "vercel/cases.jsonl")
    manifest = json.loads((corpus / "vercel/skill-rules.json").read_text("utf-8"))["skills"]
    minimum = {name: (entry.get("promptSignals") or {}).get("minScore", 6) for name, entry in manifest.items()}

    answers = explain(case["input"] for case in cases)

    assert answers[0]["rules"] == 47
    judged = [(case, agrees(case, answer, minimum)) for case, answer in zip(cases, answers, strict=True)]
    plain = [(case, same) for case, same in judged if "quirk" not in case and "suffix_only" not in case]
    print(f"{sum(same for _, same in plain)} of {len(plain)} agree", [case for case, same in plain if not same])
    assert sum(same for _, same in plain) >= 0.98 * len(plain)
    faults = [(case, same) for case, same in judged if case.get("quirk", "").startswith("engine:")]
    assert [case["id"] for case, same in faults if same and case["kind"] in ("path", "bash")] == []


def test_prompts_get_the_relevant_rules(explain, corpus):
    prompts = lines(corpus / "vercel/prompts.jsonl")

    answers = explain({"prompt": prompt["prompt"]} for prompt in prompts)

    pairs = [(set(p["relevant"]), set(a["selected"])) for p, a in zip(prompts, answers, strict=True)]
    f1 = 2 * sum(len(want & got) for want, got in pairs) / sum(len(want) + len(got) for want, got in pairs)
    false_alarms = sum(bool(got) for want, got in pairs if not want)
    print(f"F1 {f1:.3f}, {false_alarms} unrelated prompts got a rule")
    assert f1 >= 0.72
    assert false_alarms <= 2


def test_prompts_that_nothing_was_tuned_on(explain):
    """The source of the figures in docs/vercel-plugin.md. Never tune retrieval on these prompts, or relabel them."""
    prompts = lines(HELD_OUT)

    answers = explain({"prompt": prompt["prompt"]} for prompt in prompts)

    rows = [
        (set(p["expected"]), set(p["acceptable"]), set(a["selected"])) for p, a in zip(prompts, answers, strict=True)
    ]
    right = sum(len(want & got) for want, _, got in rows)
    sent, wanted = sum(len(got) for _, _, got in rows), sum(len(want) for want, _, _ in rows)
    related = sum(len(near & got) for _, near, got in rows)
    unrelated = [bool(got) for want, _, got in rows if not want]
    f1 = 2 * right / (sent + wanted)
    print(f"Precision {right / sent:.2f} ({right} of {sent}), recall {right / wanted:.2f} (of {wanted}), F1 {f1:.2f}.")
    print(f"{related} of the other {sent - right} rules sent were acceptable.")
    print(f"{sum(unrelated)} of {len(unrelated)} unrelated prompts got a rule.")
    assert f1 >= 0.6
    assert sum(unrelated) <= 3

"""Which rules a prompt calls for."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from hookledger.engine.retrieval.prompts import Exact, PromptIndex, normalise, spoken
from hookledger.events.rules import Retrieval, Rule, Signals

MIGRATIONS = Rule(name="migrations", description="How to write and run database migrations with Alembic")
BILLING = Rule(name="billing", description="Payments, invoices, refunds and subscriptions")
FIRMWARE = Rule(
    name="firmware",
    retrieval=Retrieval(aliases=("bootloader",), intents=("flash the board",), entities=("ESP32", "JTAG")),
)
SMALL = [MIGRATIONS, BILLING, FIRMWARE]
LOG = "".join(f"12:00:{n % 60} INFO worker-{n} picked up task {n} from shard {n % 7}\n" for n in range(3000))


def chosen(rules, prompt, **options):
    return [hit.rule for hit in PromptIndex(rules).choose(spoken(prompt), **options)]


def exact(prompt, **signals):
    return PromptIndex([Rule(name="rule", signals=Signals(**signals))]).exact(normalise(prompt)).get("rule")


def test_spelling_is_made_uniform():
    assert normalise("  It’s DOWN,\r\n\tdoesn't start, won't stop, can't tell; Bob's ") == (
        "it is down, does not start, will not stop, cannot tell; bob's"
    )


@pytest.mark.parametrize(
    "prompt",
    [
        "go ahead",
        "<task-notification><summary>The migration finished</summary></task-notification>\nRead the output file.",
        "Operation stopped by hook: the migration is not allowed",
        "\ufeff <task-notification>The migration was cut short",
        "<system-reminder>Be brief.</system-reminder><command-name>/review</command-name> Review the migration.",
        "<bash-input>alembic upgrade head</bash-input>",
        "<hook_context>Notes on database migrations</hook_context> yes",
        "This session is being continued from a previous conversation about migrations.",
    ],
)
def test_nobody_said_anything_in(prompt):
    assert spoken(prompt) == ""


def test_added_blocks_go_and_the_users_own_markup_stays():
    prompt = '<hook_context id="1">x</hook_context>Centre the <div>logo</div><system-reminder>\nx</system-reminder>'

    assert spoken(prompt) == "centre the <div>logo</div>"
    assert spoken("What is a <task-notification> tag?") == "what is a <task-notification> tag?"


def test_signals_score_once_each():
    found = exact(
        "Blue green deploy: a blue green deploy of the api, with canary, traffic and weights",
        phrases=("Blue green",),
        all_of=(("deploy", "api"), ("deploy", "worker"), ()),
        any_of=("canary", "traffic", "weights", ""),
    )

    assert found == Exact(6 + 4 + 2, "", ("blue green", "deploy + api", "canary", "traffic"))


@pytest.mark.parametrize(
    ("phrase", "prompt", "matches"),
    [
        ("PPR", "approve the change", False),
        ("go backend", "the django backend", False),
        ("expo", "export the table", False),
        ("go", "a good idea", False),
        ("server action", "use server actions here", True),
        ("check deploy", "check deployment 12", True),
        ("escalat", "an escalation policy", True),
        ("c++", "port it to C++20", True),
        ("c++", "port it to C", False),
        ("@repo/", "import @repo/ui", True),
        ("won't load", "it will not load", True),
        ("数据库", "请迁移数据库表", True),
        ("rails", "this is Sinatra, not Rails", False),
        ("rails", "why is this not Rails code", True),
    ],
)
def test_phrases_are_whole_words_with_their_endings(phrase, prompt, matches):
    assert (exact(prompt, phrases=(phrase,)) is not None) == matches


def test_a_veto_stops_signals_and_retrieval_alike():
    rule = Rule(
        name="billing", description=BILLING.description, signals=Signals(phrases=("refund",), none_of=("mock",))
    )

    assert PromptIndex([rule]).exact("mock the refund") == {"billing": Exact(0, "mock", ("refund",))}
    assert chosen([rule], "mock the refund of invoices") == []
    assert chosen([rule], "refund the mockingbird") == ["billing"]


def test_exact_matches_lead_by_score_then_priority_then_name():
    one, two = Signals(phrases=("refund",)), Signals(phrases=("refund", "customer"))
    rules = [
        BILLING,
        Rule(name="b", signals=one),
        Rule(name="a", signals=one),
        Rule(name="urgent", signals=one, priority=9),
        Rule(name="most", signals=two, priority=1),
        Rule(name="strict", signals=Signals(phrases=("refund",), min_score=7)),
    ]
    prompt = "refund the customer's invoices"

    assert chosen(rules, prompt) == ["most", "urgent", "a", "b", "billing"]
    assert chosen(rules, prompt, lexical=False) == ["most", "urgent", "a", "b"]


@pytest.mark.parametrize("others", [0, 2, 300])
@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("add a db migration for the new column", ["migrations"]),
        ("alembic reports multiple heads", ["migrations"]),
        ("write a function and run it", []),
        ("rename this variable everywhere", []),
        ("plain SQL scripts, not Alembic", []),
    ],
)
def test_retrieval_answers_alike_among_few_rules_and_many(others, prompt, expected):
    crowd = [Rule(name=f"topic{n}", description=f"How to write and run gadget{n}") for n in range(others)]

    assert chosen([MIGRATIONS, *crowd], prompt) == expected


def test_a_prompt_on_two_subjects_gets_both_rules_but_no_weaker_twin():
    twin = Rule(name="tax", description="Tax on invoices and refunds")

    assert sorted(chosen(SMALL, "flash the ESP32 and refund the subscription invoices")) == ["billing", "firmware"]
    assert chosen([BILLING, twin], "refund the subscription payments and invoices") == ["billing"]


def test_one_word_alone_must_name_the_subject():
    intents = ("add a python backend", "host the python service")
    rule = Rule(name="services", retrieval=Retrieval(intents=intents, entities=("uvicorn",)))

    assert chosen([rule], "do this in python") == []
    assert chosen([rule], "we need a python backend") == chosen([rule], "do this in uvicorn") == ["services"]


@pytest.mark.parametrize(
    ("prompt", "one_word"),
    [
        pytest.param("what is an alembic in alchemy", True, id="one word"),
        pytest.param("write about an alembic in alchemy", True, id="a word that fits any request"),
        pytest.param("refund the invoice from lisbon", False, id="two words"),
        pytest.param("the bootloader of this board is corrupt", False, id="an everyday word"),
        pytest.param("add a canary for the banner", False, id="such a word in a pair"),
        pytest.param("my esp32 overheats", False, id="a name with digits"),
        pytest.param("isenabled throws", False, id="a name of two words"),
        pytest.param("please set up alembic", False, id="nothing else is said"),
    ],
)
def test_a_hit_says_whether_it_rests_on_one_word(prompt, one_word):
    about = Retrieval(aliases=("canary",), intents=("add a canary",), entities=("isEnabled",))

    hits = PromptIndex([*SMALL, Rule(name="rollouts", retrieval=about)]).choose(prompt)

    assert [hit.one_word for hit in hits] == [one_word]


def test_a_hit_on_one_word_does_not_push_a_better_founded_one_aside():
    by_name = Rule(name="kafka", description="Kafka")
    by_two = Rule(name="events", description="Kafka and the topics that we publish")

    hits = PromptIndex([by_name, by_two]).choose("kafka drops a topic")

    assert (hits[0].rule, hits[0].one_word) == ("events", False)


def test_a_time_that_recurs_finds_a_rule_on_schedules_and_still_one_that_uses_the_word():
    jobs = Rule(name="jobs", description="Recurring jobs and their schedules")
    builds = Rule(name="builds", description="The nightly toolchain")

    assert chosen([jobs], "empty the bin every other Monday") == ["jobs"]
    assert chosen([jobs], "empty every bin on Monday") == []
    assert chosen([builds], "switch us to nightly") == ["builds"]


def test_a_rule_that_describes_nothing_is_not_retrieved_by_its_name():
    assert chosen([Rule(name="alembic", paths=("migrations/**",))], "tell me about alembic") == []


def test_a_request_is_found_on_either_side_of_a_pasted_log():
    request = "Why did the Alembic migration fail?"

    assert chosen(SMALL, LOG) == []
    assert chosen(SMALL, f"{request}\n{LOG}") == chosen(SMALL, f"{LOG}\n{request}") == ["migrations"]


def test_a_group_is_not_completed_from_across_a_log_but_a_phrase_is_found_anywhere():
    assert exact(f"retry {LOG} webhook", all_of=(("retry", "webhook"),)) is None
    assert exact(f"retry {LOG} retry the webhook", all_of=(("retry", "webhook"),)).score == 4
    assert exact(f"{LOG} dead letter {LOG}", phrases=("dead letter",)).score == 6


def test_threads_share_an_index():
    index = PromptIndex(SMALL)
    prompts = ["refund these invoices", "flash the esp32", "run the alembic migrations"] * 100

    with ThreadPoolExecutor(8) as pool:
        names = [[hit.rule for hit in hits] for hits in pool.map(index.choose, prompts)]

    assert names == [["billing"], ["firmware"], ["migrations"]] * 100

"""The retrieval that rules and notes share."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookledger.engine.retrieval.lexical import DocumentLine, Index


def search(query, *documents):
    return list(Index([DocumentLine(text)] for text in documents).search(query))


@pytest.mark.parametrize(
    ("query", "document"),
    [("rotating keys", "key rotation"), ("roll back", "rollback"), ("nodejs", "Node.js"), ("the DB", "databases")],
)
def test_other_forms_of_the_words_are_found(query, document):
    assert [match.position for match in search(query, "unrelated prose", document)] == [1]


def test_grammar_matches_nothing():
    assert search("what is it that they do", "what it is that they do") == []


def test_a_specific_word_outweighs_several_ordinary_ones():
    best, other = search("add a new file for kerberos", "add new file", "kerberos")

    assert (best.position, other.position) == (1, 0)
    assert list(best.terms) == ["kerberos"]


def test_words_that_stand_together_count_for_more():
    assert search("token bucket", "token, bucket", "token bucket")[0].position == 1


def test_other_documents_change_the_score_and_not_the_evidence():
    (alone,) = search("kerberos", "kerberos")
    crowded = search("kerberos", *["kerberos"] * 50)

    assert [match.position for match in crowded] == list(range(50))
    assert crowded[0].evidence == alone.evidence
    assert crowded[0].score < alone.score


def test_a_word_in_passing_is_weaker_evidence():
    (asked,) = search("kerberos", "kerberos")
    (passing,) = search("draw a kerberos beside the hydra, the sphinx and the minotaur", "kerberos")

    assert passing.evidence < 0.7 * asked.evidence


@given(st.text(st.characters(exclude_categories=())), st.text(st.characters(exclude_categories=())))
def test_any_text_can_be_indexed_and_asked(query, document):
    for match in search(query, document, query):
        assert match.evidence > 0
        assert 0 < match.coverage <= 1

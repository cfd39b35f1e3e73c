from hookledger.handlers.transcripts.claude import TokenReader


def counted(*messages):
    reader = TokenReader()
    for name, output, stop_reason in messages:
        message = {"id": name, "model": "m", "stop_reason": stop_reason, "usage": {"output_tokens": output}}
        reader.read({"type": "assistant", "sessionId": "s", "message": message})
    (total,) = reader.tally.facts("s")
    return total.output, total.partial


def test_a_message_that_was_counted_only_as_it_began_makes_the_total_partial():
    assert counted(("a", 3, None), ("a", 90, "tool_use"), ("a", 3, None)) == (90, False)
    assert counted(("a", 90, "tool_use"), ("b", 3, None)) == (93, True)

"""The `search` tool."""

import json

from hookledger.tools import registry


async def test_hits_are_compact(session, tmp_path):
    async def call(**arguments):
        env = {"HOME": str(tmp_path), "HOOKLEDGER_HOME": str(session.home)}
        return await registry.call("search", arguments, str(session.project), env, None)

    for number in range(12):
        session.run(f"make part{number} " + "long " * 300, "output\n" * 500, exit=number % 2)

    found = await call(words="make output", since="1d")
    assert (len(found["hits"]), found["more"], found["hits"][0]["result"]) == (10, True, "failed")
    assert len(json.dumps(found)) < 3500
    assert len((await call(when="{run: make, outcome: failed}"))["hits"]) == 6
    assert len((await call(words='output "make part3"'))["hits"]) == 1
    assert (await call(words='"part3 make"'))["hits"] == []
    assert (await call())["reason"] == "invalid_arguments"

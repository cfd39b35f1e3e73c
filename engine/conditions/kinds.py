"""The keys that a written condition can have. A new kind of condition is a file in this folder and a line here."""

from collections.abc import Callable

from hookledger.engine.conditions.agent_type import read_agent
from hookledger.engine.conditions.args import read_args
from hookledger.engine.conditions.base import Condition
from hookledger.engine.conditions.branch import read_branch
from hookledger.engine.conditions.check import read_check
from hookledger.engine.conditions.domain import read_domain
from hookledger.engine.conditions.dry_run import read_dry_run
from hookledger.engine.conditions.env import read_env
from hookledger.engine.conditions.file_place import read_covers, read_outside, read_recursive, read_secret_file
from hookledger.engine.conditions.file_use import read_create, read_delete, read_overwrite, read_read, read_write
from hookledger.engine.conditions.flag import read_flag
from hookledger.engine.conditions.git_effect import read_git
from hookledger.engine.conditions.host_name import read_host
from hookledger.engine.conditions.keys import Key
from hookledger.engine.conditions.moment import read_moment
from hookledger.engine.conditions.new_imports import read_imports
from hookledger.engine.conditions.outcome import read_outcome
from hookledger.engine.conditions.output import read_output
from hookledger.engine.conditions.own_files import read_changes
from hookledger.engine.conditions.reading import read_reading
from hookledger.engine.conditions.run import read_run
from hookledger.engine.conditions.run_in import read_in
from hookledger.engine.conditions.says import read_says
from hookledger.engine.conditions.secret import read_secret
from hookledger.engine.conditions.text_count import read_adds, read_removes
from hookledger.engine.conditions.tool import read_tool
from hookledger.engine.conditions.tool_input import read_input
from hookledger.engine.conditions.wipes_data import read_wipes_data

# The keys of a mapping are tested in this order: first those that name the action, and the costly ones last.
# The first line of each reader's docstring describes its key in the JSON Schema.
KINDS: dict[str, Callable[[Key], Condition]] = {
    "moment": read_moment,
    "reading": read_reading,
    "run": read_run,
    "git": read_git,
    "tool": read_tool,
    "wipesData": read_wipes_data,
    "domain": read_domain,
    "flag": read_flag,
    "args": read_args,
    "env": read_env,
    "in": read_in,
    "input": read_input,
    "dryRun": read_dry_run,
    "read": read_read,
    "write": read_write,
    "create": read_create,
    "overwrite": read_overwrite,
    "delete": read_delete,
    "changes": read_changes,
    "check": read_check,
    "recursive": read_recursive,
    "outside": read_outside,
    "covers": read_covers,
    "secretFile": read_secret_file,
    "branch": read_branch,
    "agent": read_agent,
    "host": read_host,
    "says": read_says,
    "adds": read_adds,
    "removes": read_removes,
    "imports": read_imports,
    "secret": read_secret,
    "outcome": read_outcome,
    "output": read_output,
}

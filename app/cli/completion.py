"""The `completion` command, which prints a shell's completion script."""

from typing import Literal

from hookledger.cli.commands import build


def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
    """Print a script that completes commands and flags in your shell.

    Put the example in ~/.bashrc or, with zsh, in ~/.zshrc after compinit.
    In config.fish, write `hookledger completion fish | source`.

    Example: `source <(hookledger completion bash)`
    """
    print(script := build().generate_completion(shell=shell))
    if shell == "zsh":  # The script only defines its function: `#compdef` is a comment to `source`.
        function = script.partition("() {")[0].split()[-1]
        print(f"compdef {function} hookledger")
        print(f'if [[ $funcstack[1] == _hookledger ]]; then {function} "$@"; fi')  # As a file in $fpath.

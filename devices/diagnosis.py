"""The likely cause when a device gave no reading."""

from hookledger.devices.recording import Totals


def why_no_reading(totals: Totals, baud: int, udp_host: str | None = None) -> tuple[str, str]:
    """Guesses from a run's totals why no reading came. Returns a word for scripts, and a sentence with the cure."""
    if udp_host is not None:
        return _why_no_packet(totals, udp_host)
    if panic := totals.last_panic:
        return "panicked", f"The firmware crashed before it sent a reading: {panic.reason}"
    if totals.last_reset and "DOWNLOAD" in totals.last_reset.boot:
        return "download_mode", "The chip is waiting to be flashed. Release its BOOT button and press reset."
    if totals.last_reset and totals.resets > 2:
        return "reset_loop", (
            f"The chip restarted {totals.resets} times ({totals.last_reset.cause}). "
            "Check its power supply and cable, and that the firmware was built for it."
        )
    if totals.garbled and totals.garbled >= totals.log_lines:
        return "wrong_baud", (
            f"The bytes are not text at {baud} baud, so the board probably uses another rate. "
            f"Try --baud {921600 if baud == 115200 else 115200}."
        )
    if totals.disconnects:
        return "unplugged", "The port went away before a reading came. Check the cable and the power supply."
    if totals.malformed > totals.log_lines:
        return "malformed", (
            f"{totals.malformed} lines were cut short or in an unknown layout. "
            "If the board prints faster than the port can carry, raise the baud rate on both sides."
        )
    if totals.log_lines or totals.resets:
        return "only_logs", (
            "The board prints text but no readings. Check that it has joined its network and that CSI is enabled. "
            "If it sends frames over UDP, monitor udp:HOST:PORT instead."
        )
    return "silent", (
        "Nothing arrived. Check that this is the board's console (some boards have two USB sockets), "
        "that the cable carries data and that firmware is running; then press reset."
    )


def _why_no_packet(totals: Totals, host: str) -> tuple[str, str]:
    if totals.malformed:
        return "malformed", f"{totals.malformed} packets arrived, but none was a whole CSI, vitals or feature packet."
    if host.startswith("127."):
        return "silent", (
            f"No packet arrived. Only this machine can reach {host}: to hear a node on your network, "
            "give this machine's address there, as in udp:192.0.2.20:5005."
        )
    return (
        "silent",
        "No packet arrived. Check the address and port that the node sends to, and this machine's firewall.",
    )

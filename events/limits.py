"""Limits on what is read, kept and searched, with their reasons. Text is in characters unless the name says bytes."""

KB = 1024
MB = 1024 * KB

# Calls
PAYLOAD_BYTES = 32 * MB  # Above a pasted screenshot in base64. The client repeats it, since it can import nothing.
WHOLE_TEXT = 1 * MB  # A command, prompt or written file. Several times what a model can emit in one response.
OUTPUT = 4 * KB  # Head and tail of tool output: enough to see what a command did and how it ended.
REDACTION_MARGIN = 32 * KB  # Read past a cut, so that a secret across it is seen whole. A large PEM block is 13 KB.
REMEMBERED_SECRETS = 256  # Values of one session that are sought in each later text. An env file has a few dozen.
REMEMBERED_SHELLS = 1024  # Of one session, in the background. What is fetched from an older one is not kept.
REMEMBERED_SESSIONS = 256  # Whose removed values the service holds in memory. The longest silent gives way.
WRITTEN_SECRET_SEARCH = 64 * MB  # A command's size times the lines sought in it. Past it, only assignments go.
OUTPUT_VALUES = 20_000  # Parts of a structured result that are looked at: many times what the head and tail hold.
LOOSE_FIELDS = 16 * KB  # Everything in a payload that no decision reads, together.
SALVAGED_BYTES = 64 * KB  # The start of an unreadable payload, searched for its session and its tool.
WORKERS = 256  # Calls that the service handles at once. Further ones queue on its socket.
NESTING = 32  # Levels of JSON kept. Real payloads have under ten.
NAME = 256  # Ids, tool names and the like.
PATH = 4 * KB  # PATH_MAX.
TOUCHES = 256  # Files of one call that are matched and listed. Path guards ask about a call with more.
OBSERVED_FILES = 16  # Files of one call that are read back after a write.
LISTED_ENTRIES = 20_000  # Seen in the folders and wildcards of one call. Guards that could match the rest then ask.
CHANGED_FILES = 64  # Files of one call whose earlier text is read for rules on text. A large patch has twenty.
CHANGED_TEXT = 4 * MB  # All that text together, which has to be redacted while the agent waits.
RULE_FOLDERS = 256  # Nested folders with rules that one call reaches. Guards on files ask about a call with more.
REQUEST_EVENTS = (8, 128, 8_192)  # How far back a finished call's request is sought, in widening steps.
REPLAY_WORKERS = 4  # Processes that replay sessions side by side. More would not fit into 200 MB.
CALLS_FOR_WORKERS = 10_000  # Fewer are replayed sooner than such processes start.
RECENT_CALLS = 256  # Calls of a session among which a retry is recognised.
LOST_REPLY_CALLS = 1_000  # How many calls back a lost reply is traced. The loss is recorded within seconds.
LOST_REPLY_EVENTS = 3 * LOST_REPLY_CALLS  # The same, for a search forwards from the call.
TIMELINE_FINDINGS = 5  # Listed under one call. More would push the other calls off the screen.
TIMELINE_OPEN_CALLS = 2000  # Entries for which a request waits for its result, as a long subagent's launch must.
KEPT_CLAIMS = 1_000  # The latest deliveries of one rule that a context remembers. A larger `repeat` has no end.
TWIN_CALLS = 64  # The same for a call through a second registration. Hosts run ten or so tools at once.
TWIN_MICROSECONDS = 5_000_000  # Two registrations run within one hook timeout of each other.
INCIDENT_MICROSECONDS = 600_000_000  # A device's trouble is news to a session for ten minutes.
SLOW_RULES_SECONDS = 1.0  # Then the user's guards judge a tool call without the repository's rules, which still load.
SLOW_ADVICE_SECONDS = 2.5  # A call that they pass waits this long for its advice. Starting the service comes on top.

# Ledger
INLINE_BYTES = 400  # A larger field becomes a blob. Below this, the reference and its row cost more than they save.
WHOLE_RULE_SET_BYTES = 16 * KB  # A larger rule set is stored in parts. Another copy of a smaller one costs little.
RULE_SET_FOLDER_PARTS = 200  # Nested folders with a part each; the rest share one. All must fit BUNDLE_EVENT_BLOBS.
LOCK_SECONDS = 0.5  # A hook's wait for a writer that makes no progress, before the call is spooled.
BUSY_LOCK_SECONDS = 3  # The same for writers that do make progress. It ends before the client's deadline.
SPOOL_FILES = 100_000  # Weeks of calls. Past it the ledger is plainly not coming back, and the disk matters more.
SPOOL_DRAIN_SECONDS = 0.2  # Time that one call gives to other sessions' spooled calls.
LOG_BYTES = 5 * MB  # Then the log is renamed, and the one before it goes.
UNRECORDED_BYTES = 64 * MB  # Excluded projects' sessions, held in memory for the system's rules. Then they start anew.
CACHED_SESSIONS = 64  # Folded sessions that the service keeps. Others are folded again when they call.

# Teams
SYNC_EVENTS = 10_000  # One transaction on the server, and so what an interruption repeats and what memory holds.
SYNC_BYTES = 8 * MB  # Ends a batch of large events early.
SYNC_CONNECT_SECONDS = 10
SYNC_STALL_SECONDS = 60  # A silent peer, or a lock that a vanished sender holds, is given up after this.
SYNC_RETRY_SECONDS = 60  # The longest pause between a follower's attempts.
OTLP_SPANS = 512  # One request. The OpenTelemetry SDK's own batch size, which collectors are set up for.

# Import, export and retention
BUNDLE_BYTES = 1024 * MB  # After decompression. A session of 100,000 events takes about a tenth of it.
BUNDLE_LINES = 4_000_000  # Events and blobs, so that a small compressed file of empty lines ends too.
BUNDLE_LINE_BYTES = 80 * MB  # One event or blob. The largest is a rule set from a full user and project folder.
BUNDLE_EVENT_BLOBS = 256  # Before one event, which cites one for each large field, or each part of a rule set.
TRANSCRIPT_LINE_BYTES = 32 * MB  # As a payload. A longer line is counted and passed over.
TRANSCRIPT_META_BYTES = 1 * MB  # The file beside a subagent's transcript, which holds a few short fields.
TOKEN_READ_BYTES = 32 * MB  # Of transcripts at one stop, so that the hook stays quick. The next stop reads on.
TOKEN_LINE_BYTES = 4 * MB  # A model's message is far shorter. Longer lines are images and tools' output.
TOKEN_FILES = 1000  # The transcripts of one session that are followed: its own, and one for each subagent.
TOKEN_SESSIONS = 32  # Whose place in their transcripts is remembered. An older one is read again from the start.
IMPORT_EVENTS = 200  # Appended in one transaction, which then holds the lock for milliseconds.
IMPORT_BYTES = 2 * MB  # Ends such a transaction early.
FORGET_EVENTS = 5_000  # Removed in one transaction, unless a single session has more.
SWEEP_SECONDS = 20  # The wait for readers that keep the write-ahead log from being emptied.
PRUNED_HEADS = 8_192  # Heads from before the checkpoint that `verify --head` still knows, at 8 bytes each.
PRUNED_TAIL = 512  # One removal adds this many last positions to those, and the end of each session.
CSV_CELL = 16_000  # Excel holds 32,767 UTF-16 units in a cell, and spills the rest into new rows.

# History
REPORT_TEXT = 300  # Characters of a request or a command in a report. `show` has the whole.
REPORT_ROWS = 40  # In one section of a report that people read. Its JSON has them all.
REPORT_MARKDOWN = 60_000  # Bytes. GitHub takes a comment of up to 65,536 characters.
REPORT_MCP_ROWS = 12  # In one section of the report that a model reads.
SHOW_MCP_OUTPUT = 4 * KB  # Characters of each text of a call that a model is shown, from its two ends.
UNKNOWN_FACTS = 200  # Unrecorded facts that a replay names one by one. Each unread file is one.
NEAR_SUBJECTS = 8  # Files, commands or imports of one call that `why` compares with a rule that missed.

# Rules and config
RULE_FILE_BYTES = 4 * MB  # A manifest of a thousand rules fits.
RULE_FOLDER_BYTES = 32 * MB  # All rule files of one folder: a thousand of the largest real skills.
RULE_FOLDER_ENTRIES = 20_000  # Files and folders visited under one rule folder.
INCLUDES = 256  # Include markers resolved for one file, nested ones too. Real templates have under twenty.
INCLUDE_DEPTH = 8  # Included text that includes more. Real templates have one level.
SEARCHED_FOLDERS = 20_000  # Folders in which `rules list` and `check` look for nested rules, nearest first.
FRONTMATTER = 256 * KB  # Ten times the largest real one.
FRONTMATTER_REPAIRS = 50  # Lines that are quoted anew in one key that is not YAML. Each parses it again.
SUGGESTED_WORD = 80  # Of an unknown key or name, in the search for the closest. The comparison is quadratic.
PATTERN = 4 * KB  # One glob or regular expression. Real ones fit on a line.
RETRIES = 25  # Refusals of one agent in one turn. Some hosts have no cap of their own, and each costs a model call.
CAUSE = 100  # A command or a path, where an obligation's step names what caused it. The call has all of it.
LINE_CHECKPOINTS = 32  # Commands of one line for which a `before` looks at the earlier ones. Each look is linear.
EXAMPLE_STEPS = 200  # Of one example in a rule. Real ones have under ten.
GUARD_CHANGES = 20  # Changes to one owner's guards that are kept for `doctor`, and announced at once.
PATTERN_REPEATS = 10_000  # Counted repeats, multiplied, in a pattern that RE2 refuses. Each copy takes memory.
PATTERN_SET_BYTES = 64 * MB  # RE2 needs this much to compile a thousand rules into one set.
PATTERN_SECONDS = 0.05  # One search with a pattern that RE2 refuses, and which can therefore backtrack.
MATCH_SECONDS = 0.08  # The shell parse of one call, and again all its backtracking searches for one owner.
NAME_CHECKS = 8  # Views, and matches in each, that are told from file names. With more, the pattern counts.
NAME_CHECKED_PATTERNS = 64  # For one command. Each is searched for again, and a real command matches a handful.
SHELL_GROUPS = 50  # Groups, loops and branches within one another whose order is followed. People write three or four.
LINE_CHECKS = 32  # Checks on one line whose summaries are read, and echoes likewise. Past it, only the status counts.
OUTPUT_FILTERS = 8  # Pipes through which a command's output is followed. Agents write up to three.
SHELL_DEPTH = 32  # Wrappers, substitutions and `sh -c` within each other. Past it, guards match the raw command.
SHELL_OPERATORS = 400  # In one parse, since the grammar can be quadratic in them. A longer script is read in parts.
SHELL_REREADS = 8  # Times a command's length that its nested scripts may add up to, which keeps the parse linear.
SHELL_VARIABLES = 64  # Remembered along one line. With more, the oldest is no longer known.
SHELL_CHOICES = 300  # Names that one loop, brace or list stands for. Above TOUCHES, so path guards ask past it.
SHELL_TASKS = 16  # Tasks of one `make` or its kin, each of which gives the command another name to test.
SHELL_EXPANSIONS = 64 * KB  # What variables and loops may add to a line, beyond SHELL_REREADS. Past it, guards ask.
CLAIM_WRITTEN = 64 * KB  # Markdown that is claim-checked while an agent waits: thirty pages, and a fifth of a second.
UNPLACED_FINDINGS = 10  # Listed after a command that may or may not have written them. More are taken for old ones.
FINDINGS = 50  # Violations listed for one file. More would not fit a reply, so they are only counted.
CHECK_MATCHES = 5_000  # Matches of one check in one file that are told apart as old or new.
STANDING_SKILLS = 50  # Rules sent when a session or a subagent starts. The budget usually ends sooner.
CONFIG_BYTES = 1 * MB  # Room for settings of their own for thousands of projects.
PARSE_CACHE_BYTES = 8 * MB  # Parsed rule files kept in the home: some 700 real ones. It is read whole at a cold start.
CACHED_SOURCES = 256  # Rule folders, configs and profiles that the service keeps.
CACHED_RULE_SETS = 16  # Compiled rule sets that the service keeps; these are the large entries.
WATCHES = 4096  # Folders watched for changes: half of the smallest allowance that a Linux user gets.
RESTAT_SECONDS = 30  # Some file systems send no change notices, so even watched files are checked this often.

# Prompts and notes
QUERY_END = 1 * KB  # Retrieval reads this much at each end of a prompt: people ask before or after what they paste.
SIGNAL_TOKENS = 32  # Words and marks of one signal that are compared. Real phrases have under ten.
SIGNAL_REACH = 200  # Words and marks between an allOf group's terms. Without it a long log completes every group.
PASSAGE = 1_200  # A piece of a note. Three of them leave most of a reply to the rules.
PASSAGE_HEADING = 200  # Each heading above a passage, which is repeated with every piece.

# Hosts' settings files
SETTINGS_BYTES = 8 * MB  # Real ones have a few KB; one with years of saved permissions stays under 1 MB.
ADOPTED_PERMISSIONS = 2_000  # In one deny or ask list. Long real ones have a few hundred.
PERMISSIONS_IN_RULE = 100  # A longer list becomes several rules, so that each stays readable and fits FRONTMATTER.
SUGGEST_FILES = 50_000  # Files that `rules suggest` looks at, for lock files and generated ones.
GENERATED_HEADER_BYTES = 600  # A file says that it is generated in its first lines.
GENERATED_GLOBS = 200  # In one suggested rule, which a person should be able to read.
TRIED_SESSIONS = 100  # The newest, on which rules are tried unless --since says otherwise. That takes seconds.
EVIDENCE_SAMPLES = 2  # Calls quoted for each rule that was tried.
OFFERED_TRANSCRIPTS = 500  # Codex's newest, whose first line `install` reads to see whether they are this project's.
GIT_QUERY_SECONDS = 10  # For a question to git about the local repository, which takes milliseconds.
SETTINGS_NESTING = 100  # Real ones have under ten levels, and the parser recurses.
SETTINGS_LOCK_SECONDS = 10  # The wait for another installer, which needs milliseconds.
SETTINGS_ATTEMPTS = 5  # Times that an edit is planned again because the host saved the file meanwhile.

# Doctor
ARRIVAL_SESSIONS = 5_000  # The latest sessions, of all projects, among which this project's are sought.
ARRIVAL_TAIL = 5_000  # Events read from the end of one session, and from the end of the ledger for the clock.
ARRIVAL_EVENTS = 50_000  # Events read for one host. Weeks of work, and a fraction of a second.
CLOCK_MICROSECONDS = 60_000_000  # A smaller step back is a time server's correction.
LISTED_FINDINGS = 10  # Faults of rules that are shown. `rules check` has the rest.
FAULT_DAYS = 3  # A fault stays news over a weekend.
QUICK_CHECK_BYTES = 256 * MB  # SQLite's own check reads every page. A larger ledger is left to `verify`.
LARGE_LEDGER_BYTES = 1024 * MB  # About a million calls.
FREE_DISK_BYTES = 50 * MB  # A few days of calls.

# Project profile
PROFILE_NAMES = 1_000  # Entries listed in a package's own folder.
PROFILE_FOLDERS = 48  # Its subfolders that are listed too, so that `prisma/schema.prisma` is evidence.
PROFILE_FOLDER_NAMES = 100  # A subfolder with more entries is not listed; rules' own questions are still answered.
PROFILE_FILES = 48  # Manifests and JSON config files of one package that are read. A folder of data has more.
PROFILE_FILE_BYTES = 256 * KB  # A manifest or JSON config file that is read for dependencies and keys.
TEST_SEARCH_FOLDERS = 400  # Searched for a test file. The first one ends the search, so only projects without pay.
TEST_SEARCH_FILES = 100  # Rust files that are searched for a test inside them.
PROFILE_KEYS = 200  # Keys kept of one JSON file.
PACKAGES = 8  # Packages profiled for one call.

# Claim check
CLAIM_TEXT = 2 * MB  # One Markdown document: about a thousand printed pages, and seconds to check.
CLAIM_INLINE = 8 * KB  # A longer paragraph is parsed in pieces, because the inline parser is quadratic on some text.
CLAIM_REACH = 160  # How far from a number the words that explain it are sought. Keeps an endless sentence linear.
CLAIM_POSITIONS = 64  # Ledger positions checked for one claim. Real ones cite one or two.
CLAIM_OPEN_FENCES = 3  # Unclosed fences, one inside another, before fences stop counting. Each costs another parse.

# The web page
WEB_PAGE_EVENTS = 4_000  # Events in one answer to the page: tens of milliseconds, so the first rows show at once.
WEB_EVENTS = 400_000  # The newest of a stream that the page loads. Browsers cannot scroll a list much longer.
WEB_SESSIONS = 200  # Listed at a time. The filter looks through all of them.
WEB_TITLE = 200  # Characters of a first prompt that stand for its session: more than a heading has room for.
WEB_TITLES = 50_000  # Titles that the server remembers: a team's year of sessions, in about 20 MB.
WEB_HITS = 200  # Hits of a search through all sessions that the page lists. `search --limit` gives more.
WEB_FOLDS = 16  # Folded sessions that the server keeps, one for each open page.
WEB_FIELD = 64 * KB  # Head and tail of one field in a call's details. `export` has all of it.
WEB_QUERY = 1 * KB  # A search, a filter or a name in a request.

# Devices
DEVICE_LINE_BYTES = 16 * KB  # A CSI row of 512 subcarriers takes 6 KB. Of a longer line only the end is looked at.
DEVICE_LOG_LINE = 1 * KB  # Kept of one line of text, after redaction. ESP-IDF's own lines stay under 200.
DEVICE_VALUES = 64  # Names in one generic line and in one summary. A plot cannot show more.
READING_COLUMNS = 256  # Values with a column of their own in an export. Further ones share the last column.
CRASH_SECONDS = 10  # From a dump to the reboot that makes it a crash. Saving a core dump takes a few of them.
READ_SECONDS = 1.0  # Readings that share one event, and so what a power cut can lose.
READ_READINGS = 500  # Closes an event early, so that storing it holds the ledger's lock only briefly.
PANIC_LINES = 200  # A register dump with its stack takes about 50.
PANIC_SECONDS = 1.0  # A chip prints its whole report in a third of this; one that halts prints no last line.
DEVICE_LOCK_SECONDS = 30  # A monitor's wait for a busy ledger. It goes on reading meanwhile.
UNSTORED_BATCHES = 400  # A tenth of a second each, so more than that wait. Past it, reading waits for the ledger.
CALIBRATION_FRAMES = 200_000  # An hour at the usual rate, and 60 MB while it is computed.
ROOM_LABEL = 40  # Characters in a take's label. It is a word or two, and must fit a table.
DEVICE_SECONDS = 7 * 24 * 3600  # A timed run. One in a terminal can go on until it is interrupted.
BAUD = 12_000_000  # The fastest USB serial bridges.
FLASH_ARGS_BYTES = 64 * KB  # Real ones have under ten lines.
FLASH_IMAGES = 64  # A build has a bootloader, a partition table, the program and a few data partitions.
FLASH_BYTES = 128 * MB  # The largest flash chip that esptool knows.
FLASH_START_SECONDS = 60  # Connecting and erasing. The time that the bytes need at the chosen baud rate is added.
CHILD_OUTPUT_BYTES = 8 * KB  # The tail kept of esptool's output. Its errors come last.

# The end of a running host's transcript
TRANSCRIPT_TAIL_BYTES = (16 * KB, 4 * MB)  # Tried in turn. One entry can hold a command's output, which is under 1 MB.
TRANSCRIPT_TAIL_LINES = 200  # The entry is among the last few, even after many parallel calls.
TRANSCRIPT_WAIT_SECONDS = 0.4  # For an entry that is not written yet. Copilot CLI writes every tenth of a second.

# Search
SEARCH_WORDS = 200  # A pasted error message fits.
SEARCH_TEXT = 8 * KB  # The words together, or a condition. It is twice what is kept of a tool's output.
SEARCH_SHOWN = 30  # Hits that fill a screen,
SEARCH_SHOWN_AS_JSON = 500  # those that a program gets unless it asks for more,
SEARCH_HITS = 1_000_000  # and the most that it can ask for. They are held in memory.
SEARCH_COMMAND = 1000  # Characters of a command in a hit. `show` has the rest.
SEARCH_EXCERPT = 120  # Characters around a word that was found.
SEARCH_BATCH_CALLS = 5000  # Indexed between commits: a fraction of a second, and a few MB.
SEARCH_WAIT_SECONDS = 10  # For another search to be done with the index. After that, the ledger is read without it.
SEARCH_QUIET_EVENTS = 20_000  # Less work than this is over before a progress bar could be read.

# Shared rules
SHARED_RULES_BYTES = 8 * MB  # One source's rule files: a quarter of what the folder that they go into may hold.
SHARED_FETCH_BYTES = 256 * MB  # One commit of a repository, packed. The rules may lie in one that also holds code.
SHARED_FETCH_SECONDS = 300  # Enough for that much on a slow line.

# Memory
PINNED_NOTE = 6_000  # Characters. It loads whole, and a start must leave room for rules in the 10,000 that hosts show.
RECALL_STREAMS = 20_000  # The ledger's newest sessions, among which a project's are looked for.
RECALL_SESSIONS = 200  # A project's newest sessions, with which a prompt is compared,
RECALL_SEARCH_EVENTS = 100_000  # as far as these events reach. SQLite picks the prompts and answers out of them.
RECALL_TURNS = 40  # The turns that share most words with the prompt. Only they are scored.
RECALL_EVENTS = 6_000  # The end of a session that is read for files and checks: some 2,000 tool calls.
RECALL_SECONDS = 1.5  # Of processor time, for reading one session. Only its requests are read after that.
RECALL_TURN_TEXT = 1_500  # Characters of a past request, and of its answer, that are searched.
RECALL_LINE = 600  # Characters of one recalled request or answer.
RECALL_STATE_BYTES = 6_000  # The working state. It leaves room for the rules that also follow a compaction.
RECALL_NOTE_BYTES = 2_000  # A note on another session.

# MCP
MCP_MESSAGE_BYTES = 16 * MB  # One request. The longest text for the claim check fits, even if it is all escapes.
MCP_RESULT_BYTES = 40 * KB  # Well under the 25,000 tokens that Claude Code takes from a tool.
MCP_ITEMS = 200  # In one list of a result.
MCP_SECONDS = 3600  # One recording. For a longer one there is the command line.

# Static files
SKILL_NAME = 64  # Set by the Agent Skills standard,
SKILL_DESCRIPTION = 1024  # as is this.
SKILL_LINES = 500  # What that standard and Cursor advise. A longer skill is written whole, and reported.
SKILL_BYTES = 32 * KB  # The same for long lines: all that Codex reads of AGENTS.md.
STATIC_HINT = 160  # A rule's line in the list that a shared file keeps in the window.
STATIC_GLOBS = 256  # Globs that one with braces expands to. Real ones give a dozen.
STATIC_TRIGGERS = 6  # Patterns of one kind that a description lists. Tools keep every description in the window.

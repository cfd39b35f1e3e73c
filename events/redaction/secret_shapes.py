"""Secrets that one pattern finds: tokens of a known shape, and values in a place that only holds secrets.

Patterns are RE2, so every search is linear. The last group that took part in a match is the secret; the text before
it, such as a token's public prefix, stays. No secret may contain a character that the shell would act on.
"""

TOKENS: tuple[tuple[str, str], ...] = (
    ("aws-key", r"\b(?:AKIA|ASIA|ABIA|ACCA)([A-Z0-9]{16})\b"),
    ("google-key", r"\b(?:AIza|GOCSPX-|ya29\.|1//0)([\w.-]{24,})"),
    ("azure-key", r"\b(\w[\w~.]{2}\dQ~[\w~.-]{31,})"),
    ("digitalocean-token", r"\bdo[opr]_v1_([0-9a-zA-Z]{32,})"),
    ("cloud-token", r"\b(?:LTAI|vc[pciark]_|nfp_|fo1_|fm[12]_|HRKU-|sbp_|sb_secret_|pul-|rnd_)([A-Za-z0-9][\w-]{19,})"),
    ("cloud-token", r"\b(?:pscale_(?:tkn|pw|oauth)_|tskey-[a-z]+-|dp\.(?:pt|st|sa|ct)\.|glsa_|glc_)([\w.=-]{20,})"),
    ("cloud-token", r"\b(?:dapi([0-9a-f]{32})|\w{14}\.atlasv1\.([\w=-]{40,}))"),
    ("vault-token", r"\bhv[sbr]\.([\w-]{20,})"),
    ("github-token", r"\b(?:gh[pousr]_([A-Za-z0-9]{20,})|github_pat_(\w{22,}))"),
    ("gitlab-token", r"\bgl(?:pat|ptt|dt|rt|cbt|oas|soat|agent|ft)-([\w.-]{18,})"),
    ("atlassian-token", r"\b(?:ATATT3|ATCTT3|ATBB)([\w=-]{24,})"),
    ("anthropic-key", r"\bsk-ant-([\w-]{20,})"),
    ("openai-key", r"\bsk-(?:(?:proj|svcacct|admin|or-v1)-([\w-]{20,})|([A-Za-z0-9]{20,}))"),
    ("model-key", r"\b(?:hf_|gsk_|r8_|xai-|pplx-|nvapi-|pcsk_|tvly-|lsv2_(?:pt|sk)_)([A-Za-z0-9]{30}[\w-]*)"),
    ("stripe-key", r"\b(?:[sr]k_(?:live|test|prod)_|whsec_)([A-Za-z0-9+/=]{16,})"),
    ("payment-key", r"\b(?:sq0(?:atp|csp)-([\w-]{22,})|EAAA([\w-]{56,})|shp(?:at|ss|ca|pa)_([A-Za-z0-9]{30,}))"),
    ("slack-token", r"\b(?:xox[abceoprs]|xapp|xoxe\.xox[bp])-([A-Za-z0-9-]{10,})"),
    ("telegram-token", r"(?:\b|bot)\d{8,10}:(AA[\w-]{30,}|[\w-]{35}\b)"),
    ("discord-token", r"\b([MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,})"),
    ("twilio-key", r"\bSK([0-9a-f]{32})\b"),
    ("mail-key", r"\b(?:SG\.([\w-]{16,}\.[\w-]{16,})|key-([0-9a-f]{32})\b|([0-9a-f]{32})-us\d{1,2}\b)"),
    ("mail-key", r"\b(?:xkeysib-([\w-]{40,})|re_([A-Za-z0-9]{8}_[A-Za-z0-9]{24})\b)"),
    ("npm-token", r"\bnpm_([A-Za-z0-9]{30,})"),
    ("pypi-token", r"\bpypi-(Ag[\w-]{30,}|[A-Za-z0-9]{40}[\w-]*)"),
    ("registry-token", r"\b(?:rubygems_|dckr_pat_|dckr_oat_|AKCp|cmVmdGtu)([\w-]{24,})"),
    ("registry-token", r"\b(?:oy2([a-z0-9]{43})|cio([A-Za-z0-9]{32}))\b"),
    ("service-token", r"\b(?:lin_api_|ntn_|figd_|sntry[su]_|PMAK-|NRAK-|phx_|sq[pu]_|ops_eyJ)([\w+/=-]{24,})"),
    ("service-token", r"\bsecret_([A-Za-z0-9]{43})\b"),
    ("private-key", r"\bAGE-SECRET-KEY-1([0-9A-Z]{50,})"),
    ("private-key", r"\b(LS0tLS1CRUdJTi(?:BSU0Eg|BFQyBQ|BQUklW|BPUEVO)[A-Za-z0-9+/=]{40,})"),  # PEM, in base64 again.
    ("jwt", r"\beyJ([\w-]{8,}\.[\w-]{8,}\.[\w.-]*)"),
    ("webhook-url", r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/-]{16,})"),
    ("webhook-url", r"discord(?:app)?\.com/api/(?:v\d+/)?webhooks/(\d+/[\w-]{16,})"),
    ("webhook-url", r"(?:webhook\.office\.com/webhookb2|outlook\.office\.com/webhook)/([\w@/-]{20,})"),
    ("webhook-url", r"hooks\.zapier\.com/hooks/catch/([\w/-]{8,})"),
)

_WORD = r"[^\s\"'`;&|<>()\\]"

# Secrets that are known by where they stand. They are dropped only if they are not a reference such as $TOKEN.
_INPUT = rf"(?:'([^'\r\n]+)\r*'|\"([^\"`$\r\n]+)\r*\"|[\"']?({_WORD}+)[\"']?)"
_PIPED = rf"\b(?:echo(?: +-[neE]+)*|printf(?: +[\"']?%s\r*[\"']?)?) +{_INPUT} *\|\s*"
_HERE_STRING = rf"[^|;&<\n]*<<< *{_INPUT}"
# What takes a secret on its standard input.
_LOGIN_FLAG = r"--(?:password-stdin|with-token)"
_STORE = r"\b(?:vercel(?:@\S+)? env (?:add|update)|secrets? (?:put|set|create|import|versions add))\b"
POSITIONS: tuple[tuple[str, str], ...] = (
    ("url-password", r"://[^\s:/@\"'`]*:([^\s/\"'`;&|<>()\\]+)@"),
    ("url-password", r"\bhttps?://([A-Za-z0-9_]{32,})@"),
    ("url-password", r"\b\w+:([^\s:/\"'`;&|<>()\\]+)@(?:tcp|unix)\("),
    (
        "auth-header",
        r"(?i)authorization\\*[\"']?\]?[ \t]*[:=,][ \t]*\\*[\"'`]?(?:bearer|basic|token|bot|apikey|negotiate|ntlm)"
        r"[ \t]+([\w.~+/=:-]{4,})",
    ),
    ("auth-header", r"\b[Bb]earer[ \t]+([\w.~+/-]*(?:\d[\w.~+/-]{7}|[\w.~+/-]{7}\d|\w{24})[\w.~+/=-]*)"),
    (
        "query-secret",
        r"(?i)[?&](?:amp;)?(?:sig|signature|x-amz-signature|x-goog-signature|sessionid|jwt|key|auth|code)="
        r"([\w%.~+/=-]{16,})",
    ),
    ("query-secret", r"[?&]key=([\w-]*(?:\d[A-Za-z]|[a-z][A-Z]\w*\d)[\w-]{4,}|[\w-]{6,}\d[A-Za-z]\w*)"),
    ("api-key", r"(?m)(?:^|[\s;])KEY=[\"']?([\w+/=-]{20,})"),
    ("password", rf"\bmachine[ \t]+\S+\s+login[ \t]+\S+\s+password[ \t]+({_WORD}+)"),
    ("password", r"(?i)\b(?:identified[ \t]+by|(?:with|encrypted|login)[ \t]+password)[ \t]+'([^\s'`]+)'"),
    ("password", r"(?i)<(?:password|passphrase|secret|apikey|token|clientsecret)>([^\s<`;&|]+)</"),
    ("password", rf"(?i)\b(?:wi-?fi|with|and|use|using|my)[ \t]+password[ \t]+({_WORD}*\d{_WORD}*)"),
    ("api-key", r"(?i)\b(?:api|access|secret|license) key:[ \t]*([\w+/=-]*\d[\w+/=-]{7,}|[\w+/=-]{20,})"),
    (
        "password",
        rf"{_PIPED}(?:sudo -S|[^|;\n]*{_LOGIN_FLAG})",
    ),
    ("password", rf"{_LOGIN_FLAG}{_HERE_STRING}"),
    ("secret", rf"{_PIPED}[^|;&\n]*{_STORE}"),
    ("secret", rf"{_STORE}{_HERE_STRING}"),
    ("password", rf"\bauth ?= ?(?:\w*Auth)?\([\"'][^\s\"']+[\"'], ?[\"']({_WORD}+)[\"']\)"),
    ("secret", rf"\bSecureString(?:\t|\s+Value: [\"']?)({_WORD}+)"),
    ("secret", rf"\bSecretString: [\"']?({_WORD}+)"),
    # A line that a search found in an env file.
    ("env-file", r"(?:^|[\s/])\.env(?:\.\w+)*[:-](?:\d+[:-])?(?:export )?\w+=([^\s`;&|<>()]+)"),
)

# Outside a command nothing runs, so there a secret may hold any punctuation.
_STRONG = r"(?:password|passwd|passphrase|secret(?:_?key)?)"
POSITIONS_OUTSIDE_COMMANDS: tuple[tuple[str, str], ...] = (
    ("url-password", r"://[^\s:/@\"'`]*:([^\s/\"'`]+)@"),
    ("password", rf"(?i){_STRONG}[\"']?[ \t]*[:=][ \t]*'([^\s']+)'"),
    ("password", r"(?m)^(?:export )?\w*(?:PASSWORD|PASSWD|SECRET|TOKEN|_KEY)=([^\s\"'`(\[]*[;&|<>][^\s;,]+)\r?$"),
    ("password", r"(?im)^[\w.]*pass(?:word|phrase)[ \t]*=[ \t]*((?:[a-z0-9]{4,} )+[a-z0-9]{4,})\r?$"),
    ("secret", rf"(?i)(?:{_STRONG}|token|api_?key)[ \t]*[:=][ \t]*`([\w+/=.-]{{6,}})`"),
)

"""The English by which results are told from other numbers."""

from hookledger.engine.claimcheck.quantities import Kind, words

_SCORES = (
    r"accura(?:cy|cies|te)|acc|precision|(?<!please )recall(?! (?:that|how|from|the|our|what))|score[sd]?"
    r"|map(?= (?:0?\.\d|$))|sensitivity|specificity|f[12](?: score)?"
    r"|f (?:score|measure)|(?:roc |pr )?auc|auroc|auprc|m?iou|(?-i:mAP|MAP|AP|mAR)(?:\d\d)?|map(?=@)"
    r"|mean average precision|pckh?"
    r"|bleu|rouge|meteor|ndcg|mrr|ssim|dice|kappa|mcc|r²|r2|r squared|perplexity|exact match|pass@\d+|top [15]"
    r"|[wce]er|[tf][pn]r"
    r"|coverage|uptime|availability|reliab(?:ility|le)|success(?= *$)|agreement|correlation"
    r"|(?:validation|val|test|training|packet|frame) loss"
    r"|(?:error|detection|success|failure|hit|miss|pass|win|completion|conversion|solve|crash|recognition|catch"
    r"|drop|loss|alarm|hallucination) rat(?:e|io)s?"
    r"|(?:detection|recognition|classification|identification)(?=:| (?:is|was|reaches|reached) )"
    r"|(?:true|false) (?:positive|negative|alarm|alert|detection|trigger|accept|reject)s?(?: rates?)?|compression ratio"
)
_ERRORS = (
    r"(?:pa )?mpjpe|rmse|mae|mse|mape|psnr|fid"
    r"|(?<!\ban )(?<!\bon )error(?! (?:codes?|messages?|status|handling|bars?|(?:is )?[45]\d\d))|drift"
)
_DELAYS = (
    r"latenc(?:y|ies)|p(?:50|75|90|95|99|999)|median|overhead|jitter|ttf[bt]|round trips?|cold starts?|start ?up"
    r"|startup|inference"
    r"|(?:response|run|running|build|boot|load|query|execution|processing|training|compile|parse|render|reaction"
    r"|detection|search|lookup|start|wall|cpu|test|install) times?"
    r"|runtime|time to (?:first \w+|detect\w*|respond|recover\w*|alert|interactive)|lag"
    r"|(?:end to end|average|mean|detection|added|input) delay"
)
_SPEEDS = (
    r"throughput|speed ?ups?|speedups?"
    r"|(?<!fan )(?<!playback )(?<!motor )(?<!wind )(?<!clock )(?<!link )(?<!scroll )speed|performance|frame rate"
    r"|fps|[qrt]ps|bandwidth"
)
_FOOTPRINTS = r"footprint|rss|peak (?:memory|heap|ram)|(?:memory|ram|heap|cpu) (?:use|usage|consumption|load)"

METRICS = {
    "score": words(_SCORES),
    "error": words(_ERRORS),
    "delay": words(_DELAYS),
    "speed": words(_SPEEDS),
    "footprint": words(_FOOTPRINTS),
}
# The kinds of number that can be a value of each family of metrics.
VALUES: dict[str, set[Kind]] = {
    "score": {"share", "plain", "factor", "physical"},
    "error": {"share", "plain", "factor", "physical"},
    "delay": {"time", "share", "factor"},
    "speed": {"rate", "share", "factor", "plain"},
    "footprint": {"size", "share", "factor"},
}

# What a percentage is of, when it is not a result.
NOT_A_METRIC = words(
    r"batter(?:y|ies)(?! (?:life|power))|charged?|humidity|rh|brightness|volume|opacity|zoom|width|height"
    r"|progress|complete[d]?|done|finished|full(?! \w)|offline|local|sure"
    r"|(?<!test )(?<!validation )(?<!out )(?<!val )split|hold out|gain(?= (?:by|to))|dropout|duty cycle|discount"
    r"|off|tax|price|confidence|ci"
    r"|open source|free|overlap|sampl(?:e|ing) rate|learning rate|rollout|for (?:training|validation|testing)"
)
BETTER = words(
    r"faster|quicker|slower|smaller|lighter|leaner|cheaper|better|worse|fewer|less|lower|higher|shorter"
    r"|speed ?ups?|speedups?"
    r"|more (?:accurate|efficient|precise|reliable|compact|throughput|requests|responsive|performant|\w+ efficient)"
    r"|as (?:fast|quick|quickly|accurate|efficient|small)|improvements?|reductions?|savings?|gains?|boost|compression"
    r"|the (?:speed|throughput|memory|size|latency|ram|time(?=\s(?:of|it)))"
)
IMPROVES = words(
    r"(?:reduc|improv|sav|shav|halv|decreas|accelerat)(?:e|es|ed|ing)|cut(?:s|ting)?|shr[iau]nks?|shrinking"
    r"|slash(?:es|ed)|free[sd]"
    r"|(?:lower|trim|boost|compress|outperform|beat|reclaim)(?:s|es|ed|med)?|outscore[sd]?"
    r"|(?:speeds?|sped)(?: \w+){0,3} up"
    r"|speed ?ups?|speedups?"
    r"|reductions?|savings?|improvements?|faster|smaller"
)
CHANGES = words(r"drop(?:s|ped)?|f[ae]ll(?:s|en)?|went|goes|down|ros[e]|rises|grew|increase[sd]|now")
RESOURCES = words(
    r"memory|ram|vram|heap|size|bundle|binary|image|firmware|model|disk|storage|space|tokens?|cpu|power|energy"
    r"|time|builds?"
    r"|payloads?|traffic|bandwidth|costs?|files?|database|index|download|package|wheel|usage|logs?|suite|tests?"
)
SUCCEEDS = words(
    r"(?:detect|catch|find|spot|flag|block|predict|answer|match|pass|cover|miss|reject|filter|succeed|remove"
    r"|removed|eliminate|eliminated|fail|work|label)(?:s|es|ed)?"
    r"|(?:recogni[sz]|solv|resolv|agre|scor|achiev|locat)e[sd]?|attain(?:s|ed)"
    r"|(?:mis)?(?:classif|identif)(?:y|ies|ied)|caught|found"
    r"|right|correct(?:ly)?|wrong|incorrect(?:ly)?|successful(?:ly)?"
)
CORRECT = words(
    r"(?:were|are|is) false|right|correct(?:ly)?|wrong|incorrect(?:ly)?|detected|caught|missed|solved"
    r"|(?:mis)?classified|recogni[sz]ed|identified|succeed(?:s|ed)?|picked up"
    r"|(?:are|is|were|was|get|got) (?:lost|dropped|successful)"
)
# What a share is of when it counts outcomes, and where a score is earned. A NUL stands for the figure.
TRIALS = words(
    r"(?:(?:on|in) \x00 of (?:\w+ ){0,2}(?:trials|attempts|answers|responses|predictions|epochs|test cases)"
    r"|\x00 on (?:\w+ ){0,3}(?:(?:held out|test|validation|dev|eval\w*) (?:set|split|data)|benchmarks?))"
    r"|\x00 of (?:the|its) (?:original|old|previous|former)"
)
PERFORMS = words(
    r"(?:start|boot|load|respond|answer|return|finish|render|process|index|search|detect|open|launch|sort|scan"
    r"|train|replay|react|import)"
    r"(?:s|es|ed)?|(?:complet|compil|pars|execut|converg|serv|handl|decod|encod|generat|resolv|arriv)e[sd]?"
    r"|(?:comes?|came) back|runs?|ran|builds?|built|(?:verif|classif|repl)(?:y|ies|ied)|done|ready|writes|reads"
)
TAKES = words(r"takes?|took|taking|adds?|added|costs?|averag(?:e|es|ed|ing)|spends?|clocks?|clocked")
MACHINE_WORK = words(
    r"builds?|training|compil\w+|quer(?:y|ies)|indexing|inference|benchmark|suite|import|replay|now|only|just"
)
EMITS = words(
    r"cameras?|video|sampl\w+|baud|uart|serial|link|ethernet|sends?|sent|emits?|transmits?|broadcasts?|captures?"
    r"|publish\w*|pings?"
    r"|refresh\w*|updates|redraws?|blinks?|ticks?|beats|breaths|wind|walk\w*|mov\w+|stream of|arriv\w+|times|once"
    r"|twice|checks"
)
USES = words(r"uses?|used|using|consum(?:es?|ed)|occup(?:y|ies)|peak(?:s|ed)|fits in|runs in|idles at|takes")
MEMORY = words(r"memory|ram|vram|heap|cpu")

# Wishes, rules and settings: they say what a number ought to be.
INTENDED = words(
    r"goals?|(?<!on the )(?<!on )targets?(?! (?:device|board|hardware|machine|platform))|targeting"
    r"|aim(?:s|ed|ing)?|objectives?|sl[oa]s?"
    r"|requir(?:e|es|ed|ements?)|(?:minimum|min)(?= (?:accuracy|recall|precision|coverage|f1))|criteri(?:a|on)"
    r"|thresholds?|budgets?|limits?|limited|caps?|capped|ceiling|quotas?|deadlines?"
    r"|timeouts?|(?<!with )(?<!with the )(?<!by )(?<!the )defaults?|default (?:is|of|value)|tolerance|cut ?off"
    r"|cutoff|intervals?|ttl|gate|desired|acceptable|allowed|(?:would|will) be (?:nice|good|great|ideal|enough|needed)"
    r"|needed|mandatory"
)
WISHED = words(
    r"must|shall|should|ought|needs? to|(?:we|you|i) need|ha(?:ve|s) to|wants?|hop(?:e|es|ing)|plan(?:s|ned)? to"
    r"|intend|would like|todo|next steps?|try to|(?:is|are) (?:one|those|any) (?:that|which|whose|with)"
    r"|(?<!which )(?<!this )(?<!that )(?<!it )(?<!by )means|defined? (?:\w+ ){0,3}as|counts? as"
    r"|if|unless|until|whether|suppose|assum(?:e|ing)|imagine|ensure|make sure|at most|no more than"
    r"|(?:uses?|keeps?|holds?|takes?|reads?) up to|times? out|throttle[sd]?"
    r"|(?:^|(?<=we )|(?<=you )|(?<=to )|(?<=then )|(?<=, ))(?:set(?! (?:of|(?-i:[A-Z])))|turn|adjust|choose|pick"
    r"|raise)|set (?:to|at)|sets the|towards?"
    r"|configure[ds]?|defaults? to|allows?|waits?|sleeps?|retr(?:y|ies)|expires?|polls?"
)
TRIGGER = words(r"when|whenever|once|alerts?|warns?|fails?|rejects?|blocks?|pages?|stops?|keep|only")
BOUND = words(r"below|under|above|over|exceeds?|exceeding|less than|more than|at least|reaches|passes|beyond|[<>≤≥]=?")
ATTAINED = words(
    r"achieve[sd]|reached|got|scored|attained|beat(?:s|ing)?|exceeded|met|surpass(?:es|ed)|measured|observed|saw"
    r"|came in|actual(?:ly)?"
    r"|(?:we|it|and) hit|currently|today"
)
SETTINGS = words(
    r"settings?|options?|parameters?|flags?|limits?|budgets?|thresholds?|requirements?|goals?|variables?|keys?"
    r"|roadmap|planned|minimum|maximum|expected"
)
# The title of a column that defines its rows: "Means", "Fires when", "Has the rules that".
DEFINING = words(r"means|meanings?|definitions?|(?:when|if|that|which|whose):?$")
RETRACTED = words(
    r"retract\w*|withdr[ae]wn?|no longer (?:claim|stands?|holds)"
    r"|(?:was|were) (?:wrong|false|incorrect|a mistake|an error|an artefact|an artifact|a bug)(?! \w*\s?\d)"
    r"|(?:not|never|\w+n['’]t|avoid|stop) (?:ever )?(?:claim|say|writ|promis|report|stat|advertis|quot"
    r"|guarantee)(?:e|ing)?|no claims?"
    r"|erratum|correction(?=:)|debunked|disproved"
    r"|(?:wrongly|mistakenly|falsely|incorrectly) (?:said|stated|reported|claimed)"
)
PERFECT = words(
    r"perfect(?:ly)? (?:\w+ )?(?:accura\w+|precision|recall|detection|scores?|results?|reliab\w+|classification"
    r"|predictions?|tracking|recognition|f1)"
    r"|(?:accuracy|precision|recall|detection|tracking|recognition|classification|predictions?|model|detector"
    r"|classifier) (?:is|was|are|were) (?:\w+ly )?perfect(?! for)"
    r"|(?:detect|classif|track|predict|recogni|identif)\w* (?:\w+ ){0,3}perfectly|flawless(?:ly)?|infallible"
    r"|(?:is|are) (?:\w+ly )?error free"
    r"|never (?:ever )?(?:been |is )?(?:wrong|misses|missed|errs|misclassifies|misfires|hallucinates"
    r"|(?:makes|made) (?:a |an )?(?:mistake|error)s?|gets? \w+ wrong"
    r"|fail(?:s|ed)?(?! (?:the|a|an|your|its|silently|open|closed|because|on|for|with|if))"
    r"|(?:gives|raises|produces) (?:a )?false)"
    r"|always (?:right|correct|accurate|gets \w+ right)"
    r"|(?:zero|no|(?:not|without) (?:a single|one)) (?:false (?:positive|negative|alarm)s?"
    r"|missed detections|misclassifications)"
    r"|zero (?:error rate|misses|mistakes)|makes no (?:mistakes|errors)|without fail"
    r"|(?:detect(?:s|ed)|catches|caught|identifie[sd]|spot(?:s|ted)|recogni[sz]e[sd]) every (?:single )?"
    r"(?:fall|person|bug|attack|threat|intruder|defect|anomaly|gesture|occupant)"
    r"|(?:works|right|correct(?:ly)?) every (?:single )?time(?! (?:you|the|a|an|it|we|that))"
    r"|(?:cannot|can['’]t) be wrong"
)
CONSEQUENCE = words(
    r"triggers?|fails?|raises?|blocks?|counts? as|means"
    r"|(?:is|are|gets?) (?:abandoned|refused|rejected|dropped|killed|stopped|flagged|logged|treated|spooled"
    r"|cancell?ed)"
)
DENIED = words(
    r"not|no|nothing|nobody|none|never|\w+n['’]t|cannot|far from|hardly|rarely|almost|near|nearly|neither|than"
)

"""Lists of common English words, grouped by how little they say about the subject of a programmer's request.

A collection of three rules is too small to show which words are ordinary, so that knowledge is listed here. A word
that is in no list is taken to be specific. The lists are compared by stem, except for `GRAMMAR`.
"""

# Says nothing.
GRAMMAR = """
a about above across after again against ago all almost along already also always am an and another any anyone anything
are around as at away back be because been before behind being below between both but by can cannot could d did do does
doing done down during e each eg either else enough etc even ever every everything few for from further g had has have
having he hello her here hey hi him his how however i ie if in inside instead into is it its itself just least less let
like ll lot m many may maybe me might mine more most much must my myself neither never no nor not nothing now of off ok
okay on once one only onto or other others our ours out over own per please quite rather re really s same shall she
should since so some somehow someone something sometimes soon still such sure t than thank thanks that the their them
then there these they this those though through to too two under unless until up upon us ve very via vs was we well were
what whatever when whenever where whether which while who whom whose why will with within without would yes yet you your
yours
"""

# Could be in a request on any subject.
FILLER = """
able actual add allow app application apply approach ask avoid bad base basic begin best better big bit break bring
broken bug build call case change check choose clean clear code codebase come common complete config configuration
configure consider contain convention correct cover create current data day default define describe detail develop
different easy edit enable end ensure entire error everyone example exist expect explain fail fast feature file find
fine finish first fix folder follow found full function general generate get give go goes good got great guidance guide
guideline handle happen help high idea implement implementation improve include info information issue item keep kind
know large last late latest learn leave line list little logic long look low made main make manage mean method mode move
multiple name need new next nice note number old open option order part pass pattern people place point possible
practice prefer problem process program project proper provide put question quick read ready real reason remove repo
repository require result return right rule run say second see seem send set setup short show simple single skill small
solve specific standard start stop stuff support system take task team tell thing think three time today together tool
top try turn type understand update use useful user value want way whole work write wrong
"""

# Narrows the subject, but turns up in many: everyday programming and everyday English.
EVERYDAY = """
access account action adapter address admin agent algorithm alongside analyze answer api argument array async attribute
audit automate automatic automation await backend bar batch binary block board body boolean bot bottom box branch
browser buffer button byte cache calculate callback card center chain character chart child class cli click client close
collection color column command comment commit company compare compile component compute condition connect connection
console constant content context continuous control conversation convert copy core cost count crash custom customer
customize dashboard date debug delay delete delivery dependency design desktop dev device dialog dictionary diff
directive directory disable display doc document documentation download drop duplicate dynamic edge element email empty
endpoint engine entry enum environment event exception execute execution exit explorer export expression extension
external extract failure fetch field fill filter flag float flow font footer form format framework frontend global graph
group hand hash head header health helper history home hook host hour icon id identity image import index init initial
initialize input insert insight install instance integer integrate integration interface internal investigate job join
js json key kit label language layer layout left length level library limit link live load local lock log loop machine
major map mark match memory menu merge message meta minor minute miss model modify module month native network node null
object operation optimize output package page panel parallel parameter parent parse partial party path pause perform
performance phase pipeline platform plugin port post pr preview print private product production profile prompt property
protect protocol provider public pull push quality query queue quit range rate record redirect reduce refactor reference
region release remote rename render replace report request reset resolve resource response rest restart resume review
rewrite role root route row runner runtime safe sample save scale scope screen script sdk search section secure segment
select server service session share shell side sign site size slow smooth sort source space speed split stack stage
state statement static status step store string structure style switch sync syntax tab table tag target template
terminal test text third thread title toggle token topic total track tree trigger ui unit upgrade upload url util valid
validate variable verify version view visual wait warning watch web website week window word worker workflow wrap year
"""

# Often the subject, but of several things: a stream of bytes or of tokens, a leak of memory or of secrets.
AMBIGUOUS = """
absolute abstract accept active alert alias align anchor approve archive artifact assert asset assign atomic attach
backup badge balance bind boot bound bridge bucket budget bump bundle bus cancel capture cast channel charge checkout
clock clone cloud cluster cold collapse combine compliance compose composition compound compress concurrent conflict
consume consumer container contract cookie credit cursor cycle decorator deliver desk detect discover dispatch
distribute domain draft drain driver dump echo effect embed emit encode escape evaluate expand expire expose factory
fallback fan feed fixture flash flush focus fork forward fragment frame freeze frozen gate gateway grid guard hang heap
hide hint idle incident infer inherit inject injection inline inspect intercept isolate iterate kernel lambda launch
lazy leak legacy lifetime listen locale location mail manual margin markdown mask master matrix measure media metric
migrate migration mirror mobile mock monitor mount navigate nest notify observe offset overflow override owner pack
padding paint patch payload pending permission persist personal pick pin pipe plan play pointer policy poll pool
position preference primary priority progress promise promote proxy publish raw receive recover refresh register
registry relative reliable reload repeat reply restore retry reverse revert roll scan schedule schema score seed
sequence sequential serial shadow shape ship signal skip sleep slice slot snapshot socket sql stale storage stream stub
stuck submit subscribe suite swap symbol theme throw ticket timeout timer trace traffic transaction transfer transform
transition translate transport vector virtual voice volume wire workspace zone
"""

# People say when a thing is to happen, and rules say that it recurs.
RECURRENCE = (
    r"\b(?:(?:every|once an?|once per) (?:\w+ )?(?:minute|hour|night|morning|evening|week|month|\w{0,6}day)s?"
    r"|hourly|nightly)\b"
)
RECURRING = "recurring schedule"

# Short forms and spellings, each with the word that it is searched as.
SAME = """
a11y:accessibility analyse:analyze arg:argument authenticate:auth colour:color configuration:config configure:config
customise:customize db:database dep:dependency deps:dependency dir:directory documentation:doc environment:env
func:function i18n:internationalization initialise:init initialize:init javascript:js l10n:localization lib:library
msg:message optimise:optimize param:parameter perf:performance prod:production repository:repo signin:login
typescript:ts variable:var verification:verify
"""

"""What headings and register names mean, in the languages that suppliers write them in.

Each pattern is matched against `headings.spaced` text. A match only proposes a meaning: infer/evidence/
checks it against the values.
"""

import re


def _stems(stems: str) -> re.Pattern[str]:
    """Makes a pattern for words that begin so. A stem that ends in $ is a whole word, and _ is a space."""
    choices = (stem.replace("$", r"(?![a-z0-9])").replace("_", " ?") for stem in stems.split())
    return re.compile(rf"(?<![a-z0-9])(?:{'|'.join(choices)})")


START = _stems("start from$ begin debut inicio desde von$ van$ inizio dal$ first")
END = _stems(
    "end$ ends$ ending ende$ endtime enddate until to$ till$ fin$ fim$ hasta bis$ tot$ fine$ einde he$ "
    "last_day"
)
TIME = _stems("time date ts$ epoch unix stamp fecha data$ datum zeit start end$ horodat t$ day$")
HOUR = _stems("hour hr$ he$ hora ora$ heure stunde uur godz period interval slot sp$ quarter settlement hh$")
ISSUED = _stems("issue run$ init reference made$ forecast_(created|made|origin|run) published as_of origin$")
BOOKKEEPING = _stems("creat updat revis insert modif export download receiv load_time loaded bill")
UTC = _stems("utc$ gmt$")
LOCAL = _stems("local lokal cet$ cest$ zone tz$")

METER = _stems(
    "meter id$ mpan cups ean$ nmi$ prm$ pdl$ pod$ cpe$ mprn entity sensor site building device account "
    "contador compteur zahl zaehl messlok serial icp$ esiid point name$ facility location asset"
)
STATUS = _stems("status qualit kvalit flag kennzeich")
SERIAL = _stems("serial serie")
NOT_METER = _stems("type status quality read value consum usage kwh$ kw$ wh$ stand")

EXPORT = _stems(
    "export inject feed einspeis teruglever terug vertid exced surplus immess received return reverse "
    "sold out$ to_grid produ as$ b[0-9]$ oddan"
)
IMPORT = _stems(
    "import offtake afname consum verbrauch verbruik bezug lever prelev prelie soutir deliver forward "
    "usage purchas bought from_grid in$ a_\\+ ae$ e[0-9]$ pobran draw"
)
TARIFF = _stems(
    "day$ night peak off_peak shoulder tarif rate$ t[0-9]$ p[1-6]$ f[1-3]$ hp$ hc$ ht$ nt$ dag$ nacht "
    "dal$ normal punta llano valle ponta cheia vazio creuse pleine high$ low$ controlled"
)
GENERATION = _stems("generat solar pv$ autocons self_cons yield erzeug")
PHASE = _stems("phase fase l[123]$")
REACTIVE = _stems("react blind induct capacit appar q[1-4]$ k[0-9]$")
LOAD = _stems(
    "energ consum usage load$ power demand verbrauch verbruik volume leistung puissance potencia potenza "
    "electric strom value valeur valor wert$ waarde quantity menge reading state$ active activa ativa "
    "kwh$ kw$ wh$ mwh$ mw$ w$ net$"
)
NOT_LOAD = _stems(
    "cost price preis prix precio charge tax co2 carbon emission volt current$ factor frequen "
    "status quality flag estimat temp humid holiday weekday year month week$ dow$ duration length "
    "row$ no$ nr$ multiplier water lat$ lon$ latitude longitude count$"
)
MONEY = _stems("cost price")
AMOUNT = _stems("amount")
COMMODITIES = {
    "gas": _stems("gas$ gaz$ gasver erdgas aardgas"),
    # "Heat pump" and "Cooling" alone are as often electricity.
    "heat": _stems("district_heat heat_meter fernwarme fjernvarme fjarrvarme stadsverwarming steam$"),
    "cooling": _stems("district_cool chilled_water fernkalte"),
    "electricity": _stems("electric elec$ elektri strom stroom"),
}
TOTAL = _stems("total sum$ summe gesamt totaal")
RUNNING = _stems(
    "cumul accum kumul regist counter index$ state$ (meter|zahler|zaehler)?stand$ meter_read reading$ "
    "lectura total odometer today lifetime dial"
)
NO_USE = _stems("no_consum no_usage geen_verbruik pas_de_consomm sin_consumo sem_consumo kein_verbrauch")

CLOSED = _stems("clos holiday shut cerrad festiv ferm feri geschlossen chius vacan break off$ non_work")
HOLIDAY = _stems("holiday festiv feri feiertag vacan break")
OPEN = _stems("open work business term$ school_day abiert labor ouvr ouvert offen occupied lectiv")
PERIOD = _stems(
    "term semest trimest exam session teaching lecture lectiv season event shutdown outage maintenance"
)
NO_WORK = _stems("clos holiday vacan break half_term")
REMARK = _stems("column[0-9] notes?$ comments?$ remarks?$")
STATION = _stems("station location site city estacion stazione name$ id$")

YES = "1 1.0 1,0 true t yes y x si sí sì sim oui ja wahr vrai verdadero".split()  # noqa: SIM905
NO = "0 0.0 0,0 false f no n non nein nee não falsch faux falso".split()  # noqa: SIM905
SAYS_CLOSED = ("closed", "holiday", "weekend", "cerrado", "festivo", "fermé", "geschlossen", "chiuso")
SAYS_OPEN = ("open", "workday", "working", "abierto", "laborable", "ouvert", "offen", "aperto")
FLAGS = frozenset([*YES, *NO, *SAYS_CLOSED, *SAYS_OPEN])

_AIR = r"(temp(\b|er)|t2m\b|\btair|\bdry ?bulb|\btmp[cf]?\b|\bt(avg|mean|med|ext|out)\b|\boat\b|^t( [cf])?$)"
# The first pattern that fits names the weather variable. None is for what only looks like one.
VARIABLES = {
    r"apparent|feels|soil|wet|water|\bsea\b|indoor|probab|flag|quality": None,
    r"gust|direct|diffuse|clrsky|uv|\bpar\b|\bkt\b|\balb": None,
    r"(wind|cloud|precip|rain).*\b(bearing|dir|deg|chill|code|type|base|height|ceiling|duration|hours)": None,
    r"dew|\bdwp": "dew_point",
    rf"{_AIR}.*\bmin|\bmin.*{_AIR}|\btmin\b": "temperature_min",
    rf"{_AIR}.*\bmax|\bmax.*{_AIR}|\btmax\b": "temperature_max",
    _AIR: "temperature",
    r"humid|\bhum\b|\brh(2m|um)?\b|\brelh\b|humedad|feuchte|umid": "humidity",
    r"irr?adi|\birad|radia|\bghi\b|allsky( sfc sw dwn)?$|strahlung|^rad$|solar ?rad": "irradiance",
    r"wind ?(speed|spd|gesch)|\bws(\d+m|pd)?\b|^wind( \w+)?$|viento": "wind_speed",
    r"precip|prectot|\bprcp\b|\brain|niederschlag|lluvia": "precipitation",
    r"cloud": "cloud_cover",
}

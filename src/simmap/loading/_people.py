"""Column names that speak of the person or the occasion, and not of what was measured."""

import re
import unicodedata

import pandas as pd

from simmap.io._columns import holds_numbers, is_whole

AGE, SEX, SITE, TRAIT, BUILD = "age", "sex", "site", "trait", "build"
OCCASION, ELAPSED, PERSON = "visit or recording number", "time of the visit", "id"
NEVER_FEATURES = (AGE, SEX, SITE, OCCASION, ELAPSED, PERSON)
BACKGROUND = (AGE, SEX, SITE, TRAIT, BUILD)


def _plain(name: str) -> str:
    """Only the letters and digits, without accents or case."""
    name = name if name.isascii() else unicodedata.normalize("NFKD", name).replace("ł", "l")
    return re.sub(r"[\W_]", "", name.casefold())


def _any(words: str) -> str:
    return f"(?:{'|'.join(map(_plain, words.split()))})"


_PERSON = _any("""
    subject subj speaker spk spkr talker patient participant person child proband probandin
    sprecher sprecherin teilnehmer versuchsperson vp vpn sujet locuteur sujeto hablante locutor
    paciente participante sujeito falante soggetto paziente parlante spreker proefpersoon puhuja
    koehenkilö potilas pacjent pacient hasta пациент испытуемый диктор 被试 患者 说话人 話者 被験者
""")
_NUMBER = _any("number num no nr id index idx code numero nummer de 编号 番号 номер")
_AGE = _any("""
    age alter lebensalter edad età idade leeftijd wiek věk ikä ålder yaş életkor vârsta umur usia
    возраст вік ηλικία 年龄 年齡 年齢 나이 연령 العمر גיל سن yob birthyear yearofbirth geburtsjahr
""")
_OF_AGE = _any("""
    in at of bei en years year yrs yr y months month mo weeks days jahre jahren j años ans anni
    jaar lat лет 岁 group band range category gruppe recording test testing visit exam scan session
    assessment interview baseline bl onset diagnosis dx enrollment enrolment inclusion aufnahme
""")
_SEX = _any("""
    sex gender geschlecht sexe sexo sesso género genere genre geslacht płeć pohlaví sukupuoli kön
    kjønn køn cinsiyet пол стать φύλο 性别 性別 성별 الجنس מין جنسیت male female
""")
_OF_SEX = _any("m f w male female man woman is at birth code coded num numeric bin binary id")
_SITE = _any("""
    site centre center clinic hospital batch scanner zentrum standort klinik centro sitio 中心
""")
_OCCASION = _any("""
    visit session sess recording rec trial take repetition rep replicate attempt timepoint occasion
    besuch visite sitzung termin aufnahme messung messzeitpunkt zeitpunkt wiederholung durchgang
    versuch séance enregistrement essai visita sesión sessão sessione grabación gravação
    registrazione repetición bezoek sessie opname meting wizyta nagranie käynti визит запись
    сессия 访视 录音
""")
_TIME = _any("time day days week weeks month months year years")
_TRAIT = _any("smoker smoking raucher language dialect handedness device microphone mic ethnicity")
_BUILD = _any("education educ yearsofeducation educationyears bildung height weight bmi")
_WHOSE = f"(?:{_PERSON}s?|{_any('pt meta demo baseline chronological biological')})?"
_ROLES = {
    AGE: rf"{_WHOSE}{_AGE}(?:{_OF_AGE}|de|del|du|des|{_PERSON}|t?\d)*",
    SEX: rf"(?:{_WHOSE}|is){_SEX}(?:{_OF_SEX}|de|del|du|{_PERSON}|\d)*",
    SITE: rf"(?:study|recording|{_NUMBER})?{_SITE}{_NUMBER}?",
    OCCASION: rf"{_NUMBER}{{0,2}}{_OCCASION}(?:{_NUMBER}|n)?",
    ELAPSED: rf"testtime|(?:visit|followup){_TIME}|{_TIME}(?:since|from)(?:baseline|firstvisit)",
    PERSON: rf"{_NUMBER}{{0,2}}{_PERSON}(?:{_NUMBER}|name)?|pid",
    TRAIT: _TRAIT,
    BUILD: _BUILD,
}
_ROLE = re.compile("|".join(f"({pattern})" for pattern in _ROLES.values()))
# What follows these explains the codes or the unit, as in "Sex (1 = f)".
_LEGEND = re.compile(r"(?<=.)[(\[,:;（].*")


def named_role(name: str) -> str | None:
    """What a name says that its column is. The whole name must say it.

    >>> [named_role(name) for name in ("Alter (Jahre)", "PatientSex", "age_of_acquisition")]
    ['age', 'sex', None]
    """
    match = _ROLE.fullmatch(_plain(_LEGEND.sub("", name)))
    return list(_ROLES)[match.lastindex - 1] if match and match.lastindex else None


def role_of(column: pd.Series) -> str | None:
    """The role in a column's name, if its values bear that out."""
    role = named_role(str(column.name))
    if role is None or not holds_numbers(column):
        return role
    if role == AGE:
        # Without its accent, the Italian word is also a Greek letter.
        return role if _plain(str(column.name)) != "eta" or column.median() > 3 else None
    if role == SEX:
        return role if column.nunique() <= 4 else None
    return role if role in (ELAPSED, BUILD) or is_whole(column) else None

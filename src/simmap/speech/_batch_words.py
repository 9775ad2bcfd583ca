"""The recogniser over a batch. It runs before the workers start, so that one model is loaded."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from simmap._core.errors import InputError
from simmap._core.notes import DataWarning, Note, option
from simmap._core.progress import progress_reporter
from simmap._core.results import Settings
from simmap._core.wording import counted, listed
from simmap._kernels.runtime import thread_count
from simmap.speech._acoustic_model import acoustic_model
from simmap.speech._audio import read_audio
from simmap.speech._recipe import TEXT, TEXTGRID, TRANSCRIPT, Job
from simmap.speech._recogniser import reading_of
from simmap.speech._recordings import reason_for
from simmap.speech._script import script
from simmap.speech._textgrids import write_textgrid


def needs_model(job: Job, sets: Sequence[str]) -> bool:
    lacks_times = "words" in sets and TEXTGRID not in job.partners
    is_ready = job.text is not None and not job.problem
    return is_ready and (lacks_times or TRANSCRIPT not in job.partners)


def with_readings(
    jobs: Sequence[Job], sets: Sequence[str], given: Settings
) -> tuple[list[Job], list[Note]]:
    waiting = [job for job in jobs if needs_model(job, sets)]
    if not waiting:
        return list(jobs), []
    if given.save_textgrids is not None:
        Path(given.save_textgrids).mkdir(parents=True, exist_ok=True)
    model, n_threads = acoustic_model(str(given.model)), thread_count(given.n_threads)
    words_of = cache(partial(script, alphabet=model.alphabet, language=given.language))
    # A fault in the common text is no one recording's fault.
    if TEXT not in waiting[0].partners:
        words_of(waiting[0].text)
    done, kept = {}, []
    with progress_reporter(given.progress, len(waiting), label="Listening", unit="files") as report:
        for job in waiting:
            try:
                audio = read_audio(job.file, channel=given.channel)
                reading = reading_of(audio, words_of(job.text), model, n_threads)
            except InputError as error:
                done[job.name] = job._replace(problem=reason_for(job.file, error))
            else:
                done[job.name] = job._replace(reading=reading)
                if given.save_textgrids is not None and TEXTGRID not in job.partners:
                    path = Path(given.save_textgrids, job.name).with_suffix(".TextGrid")
                    if path.exists():
                        kept.append(path)
                    else:
                        tiers = {"words": reading.words, "heard": reading.heard}
                        write_textgrid(path, len(audio.signal) / audio.rate, tiers)
            report(len(done))
    jobs = [done.get(job.name, job) for job in jobs]
    return jobs, _notes(jobs, kept, given)


def _notes(jobs: Sequence[Job], kept: Sequence[Path], given: Settings) -> list[Note]:
    notes, folder = [], given.save_textgrids
    if n_own := sum(TEXTGRID in job.partners for job in jobs):
        notes.append(Note(f"Word times for {counted(n_own, 'file')} came from your TextGrids."))
    if n_found := sum(job.reading is not None and TEXTGRID not in job.partners for job in jobs):
        step = f"To check them in Praat, add {option('save_textgrids', 'grids')}"
        if folder is not None:
            step = f"Correct them in Praat, and then pass {option('textgrids', str(folder))}"
        source = f"Word times for {counted(n_found, 'file')} came from {given.model}"
        notes.append(Note(f"{source}. {step}."))
    if kept:
        way_out = f"To use them, pass {option('textgrids', str(folder))}."
        text = f"TextGrids that exist were neither replaced nor used: {listed(kept, 3)}. {way_out}"
        notes.append(Note(text, DataWarning))
    return notes

"""A local page for trying the morpher. It binds to loopback and contacts no other host."""

import os
import threading
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"

import gradio as gr
from matplotlib.figure import Figure

from textmorph.errors import TextmorphError
from textmorph.hardware import choose_device
from textmorph.morphing.morpher import Morpher, Scored
from textmorph.options import QUALITIES, short_path_notice
from textmorph.reporting.changes import changed_words

_USERS_AT_ONCE = 2
_EXAMPLES = [
    ["I watched them.", "Let's start with the easy questions."],
    ["The cat sleeps on the sofa.", "My brother works in a bank."],
    ["It will rain all day tomorrow.", "The sun was shining when we left home."],
    ["We ordered 2 pizzas.", "We ordered 10 pizzas."],
]
_STYLE = """
.path { list-style: none; padding: 0; margin: 0; font-size: 1.15rem; }
.path li { padding: .4rem .8rem; margin: 0; border-left: 3px solid var(--color-accent); }
.path li:first-child, .path li:last-child { font-weight: 600; }
.path mark { background: #fde68a; color: #1f2937; border-radius: 3px; }
.scores { color: var(--body-text-color-subdued); font-variant-numeric: tabular-nums; }
"""


class _Morphers:
    """Each is loaded on first use, once, however many people ask at the same moment."""

    def __init__(self, device: str | None) -> None:
        self._device, self._lock = device, threading.Lock()
        self._loaded: dict[tuple[str, Path | None], Morpher] = {}

    def get(self, quality: str, checkpoint: Path | None) -> Morpher:
        with self._lock:
            if (quality, checkpoint) not in self._loaded:
                self._loaded[quality, checkpoint] = Morpher(quality, checkpoint, self._device)
            return self._loaded[quality, checkpoint]


def _path_html(path: Sequence[str], steps: int) -> str:
    items = [
        "".join(
            f"<mark>{escape(piece)}</mark>" if changed else escape(piece)
            for piece, changed in changed_words(previous, sentence)
        )
        for previous, sentence in zip([path[0], *path], path, strict=False)
    ]
    notice = f"<p>{short_path_notice(path, steps)}</p>" if len(path) < steps + 2 else ""
    return f'<ol class="path">{"".join(f"<li>{item}</li>" for item in items)}</ol>{notice}'


def _candidates_html(candidates: Sequence[Scored]) -> str:
    items = "".join(
        f'<li>{escape(c.text)} <span class="scores">{c.to_start:.2f} / {c.to_end:.2f}</span></li>'
        for c in candidates
    )
    heading = "<h4>Candidates for the middle, with similarity to the start / the end</h4>"
    return f'{heading}<ul class="candidates">{items}</ul>'


def _plot(steps: Sequence[Scored], encoder: str) -> Figure:
    figure = Figure(figsize=(7, 2.8), layout="constrained")
    axes = figure.subplots()
    axes.plot([step.to_start for step in steps], "o-", label="to the start")
    axes.plot([step.to_end for step in steps], "s-", label="to the end")
    axes.set(xlabel="step", xticks=range(len(steps)), ylabel=f"BERTScore ({encoder.split(':')[0]})")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside upper center", ncols=2)
    return figure


def build_page(checkpoint: Path | None, device: str | None) -> Any:
    morphers = _Morphers(device)
    models = {"Shipped model": None} | ({"Your checkpoint": checkpoint} if checkpoint else {})
    for model in models.values():
        morphers.get(QUALITIES[0], model)  # a bad checkpoint stops the command, not the page

    def morph(start: str, end: str, steps: float, quality: str) -> list[Any]:
        shown: list[Any] = []
        try:
            for model in models.values():
                morpher = morphers.get(quality, model)
                path = morpher.path(start, end, int(steps))
                shown += [
                    _path_html(path, int(steps)),
                    _plot(morpher.locate(path, start, end), morpher.encoder),
                    _candidates_html(morpher.alternatives(start, end)),
                ]
        except TextmorphError as error:
            raise gr.Error(escape(str(error)), print_exception=False) from error
        return shown

    with gr.Blocks(title="textmorph", analytics_enabled=False) as page:
        gr.Markdown("# textmorph\nA smooth path from one sentence to another.")
        with gr.Row():
            start, end = gr.Textbox(label="Start"), gr.Textbox(label="End")
        with gr.Row():
            steps = gr.Slider(1, 12, value=3, step=1, label="Steps")
            quality = gr.Radio(list(QUALITIES), value=QUALITIES[0], label="Quality")
        button = gr.Button("Morph", variant="primary")
        outputs = []
        with gr.Row():
            for title in models:
                with gr.Column():
                    gr.Markdown(f"### {title}")
                    outputs += [gr.HTML(), gr.Plot(show_label=False, format="png"), gr.HTML()]
        inputs = [start, end, steps, quality]
        examples = gr.Examples(_EXAMPLES, [start, end])
        examples.load_input_event.then(morph, inputs, outputs, concurrency_id="morph")
        gr.on(
            [button.click, start.submit, end.submit], morph, inputs, outputs, concurrency_id="morph"
        )
    takes_turns = choose_device(device).type == "mps"  # that backend is not thread-safe
    return page.queue(default_concurrency_limit=1 if takes_turns else _USERS_AT_ONCE)


def serve(checkpoint: Path | None, device: str | None, port: int | None) -> None:
    build_page(checkpoint, device).launch(
        server_name="127.0.0.1",
        server_port=port,
        share=False,
        inbrowser=os.isatty(1),
        ssr_mode=False,
        css=_STYLE,
        footer_links=[],
        # The default fonts come from Google's servers.
        theme=gr.themes.Soft(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
    )

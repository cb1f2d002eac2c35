// One recording: its pictures, which stretches have been studied for what, and what was seen there.

import { prose } from "../lib/prose.js";
import { api, download, lines, request, route, sentence } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, form, forOwner } from "../lib/controls.js";
import { assign, fill, h, icon, onChange, spanning } from "../lib/dom.js";
import { fileName, position, when, words } from "../lib/format.js";
import { thumbnail } from "../lib/pictures.js";
import { card, empty, failure, page, waiting } from "../lib/states.js";
import { coalesced } from "../lib/time.js";
import { Picture } from "../screen/picture.js";

const MOST_CLIP_SECONDS = 120;

export function nameOf({ name, screen, task_id }) {
  if (name) return name;
  if (task_id) return `Task ${task_id}`;
  return screen ? `Screen “${screen}”` : "Imported video";
}

export function recordingPage(signal, id) {
  const url = `/api/recordings/${id}`;
  const [coverage, observations, viewer] = [h("div.stack", waiting()), h("div"), videoViewer(url, signal)];
  const show = onChange((recording) => {
    fill(element.querySelector("h1"), nameOf(recording));
    fill(element.querySelector("header p"), `${when(recording.started)} · ${position(recording.seconds)}`);
    fill(coverage, coverageOf(recording));
    fill(observations, observationsOf(recording, viewer.seek));
    viewer.setLength(recording.seconds);
  });
  const update = coalesced(() => api.get(url, signal).then(show, (error) => fill(coverage, failure(error, update))));
  box.on("recording resync", update, signal);
  update();

  const back = h("a.button.quiet", { href: "#/recordings" }, icon("back"), "All recordings");
  const asking = forOwner(() => card("Ask about it", null, analysis(url, update, signal)));
  const left = h("div.stack", asking, card("Coverage", null, coverage), card("Observations", null, observations));
  const element = page("Recording", null, back, h("div.split", left, h("div.beside", viewer.element)));
  return element;
}

function videoViewer(url, signal) {
  const [picture, readout] = [new Picture(), h("span.readout")];
  const slider = h("input", { type: "range", min: 0, max: 0, step: 0.1, value: 0, "aria-label": "Time in the recording" });
  const draw = coalesced(async () => {
    const at = slider.valueAsNumber;
    try {
      const response = await request(route(`${url}/frame`, { at }), { signal });
      await picture.show(await response.blob(), `The recording at ${position(at)}`);
    } catch (error) {
      picture.cover(empty("hidden", "No picture here", error.message));
    }
  });
  const seek = (at) => {
    slider.value = at;
    assign(slider, { "aria-valuetext": position(at) });
    fill(readout, `${position(at)} of ${position(Number(slider.max))}`);
    draw();
  };
  const setLength = (seconds) => {
    slider.max = seconds;
    seek(slider.valueAsNumber);
  };
  const save = () => {
    const start = Math.max(0, Math.min(slider.valueAsNumber, slider.max - MOST_CLIP_SECONDS));
    const end = Math.min(start + MOST_CLIP_SECONDS, slider.max);
    return download(route(`${url}/clip`, { start, end }), fileName("mp4"));
  };
  slider.oninput = () => seek(slider.valueAsNumber);
  const saving = button("Download up to two minutes from here", save, { kind: "quiet.square", symbol: "download" });
  const controls = h("div.controls", h("div.track", h("div.marks"), slider), h("div.row.apart", readout, saving));
  return { element: h("div.stack", picture.element, controls), seek, setLength };
}

function analysis(url, update, signal) {
  const outcome = h("div.stack", { role: "status" });
  const ask = async ({ query }) => {
    const progress = h("progress", { "aria-label": "Studied so far" });
    fill(outcome, progress);
    try {
      for await (const event of lines(`${url}/analyze`, { query, stream: true }, signal)) {
        if (event.type === "error") throw new Error(sentence(event.error.message));
        if (event.type === "done") fill(outcome, answerOf(event));
        else assign(progress, { value: event.done_seconds, max: event.total_seconds });
        update();
      }
    } finally {
      progress.remove();
    }
  };
  const input = h("input", { name: "query", required: true, placeholder: "When did the test fail?", "aria-label": "Question" });
  return [form("form.line", ask, input, h("button.primary", "Ask")), outcome];
}

function answerOf({ state, answer, failed }) {
  const gaps = failed.map((gap) => `${stretch(gap)} (${gap.error})`).join("; ");
  return [
    answer && h("p.answer", prose(answer)),
    state !== "completed" && h("p.notice.warning", `Not all of it was studied${gaps && `: ${gaps}`}. Ask again to try the rest.`),
  ];
}

const stretch = ({ start, end }) => `${position(start)}–${position(end)}`;

function coverageOf({ seconds, coverage, unavailable }) {
  const bar = (title, spans) => {
    const drawn = spans.map(([tone, , { start, end }]) => spanning(h(`i.${tone}`), start / seconds, (end - start) / seconds));
    const told = spans.map(([, label, span]) => `${label} ${stretch(span)}`).join(", ");
    return h("div.coverage", h("p", title), h("div.bar", { "aria-hidden": "true" }, drawn), h("p.hint", told));
  };
  const studied = coverage.map(({ query, modality, covered, failed }) => {
    const spans = [...covered.map((it) => ["ok", "Studied", it]), ...failed.map((it) => ["failed", "Failed", it])];
    return bar(modality === "audio" ? `${query} (sound)` : query, spans);
  });
  return [
    studied.length ? studied : h("p.muted", "Nothing has been studied yet. Each question shows here with the stretches that it has covered."),
    unavailable.length > 0 && bar("Without pictures", unavailable.map((it) => ["warning", words(it.reason), it])),
  ];
}

function observationsOf({ observations }, seek) {
  if (!observations.length) return h("p.muted", "None yet. What the model sees is kept here, so that it is never paid for twice.");
  return h("ul.list.flush", observations.map((observation) => {
    const { start, summary, query, degraded, image_url } = observation;
    const time = button(stretch(observation), () => seek(start), { kind: "time", title: "Show this in the picture" });
    const said = h("div", h("p.row", time, degraded && badge("degraded", "Reduced detail")), h("p", prose(summary)), h("p.hint", query));
    return h("li", said, image_url && thumbnail(image_url, `At ${position(start)}`));
  }));
}

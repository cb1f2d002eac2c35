// The page of one recording: its frames, the ranges that each question has analysed, and the observations.

import { api, download, postStream, request, toSentence, withQuery } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, form, ownerOnly } from "../lib/controls.js";
import { h, icon, onChange, placeSpan, setAttributes, setChildren } from "../lib/dom.js";
import { fileName, formatPosition, formatTime, humanize } from "../lib/format.js";
import { renderMarkdown } from "../lib/markdown.js";
import { thumbnail } from "../lib/pictures.js";
import { card, emptyState, errorState, loadingState, page } from "../lib/states.js";
import { coalesce } from "../lib/time.js";
import { Picture } from "../screen/picture.js";

const MAX_CLIP_SECONDS = 120;

export function recordingName({ name, screen, task_id }) {
  if (name) return name;
  if (task_id) return `Task ${task_id}`;
  return screen ? `Screen “${screen}”` : "Imported video";
}

export const renderLeftOut = ({ left_out }) => left_out.map(({ message }) => h("p.hint", `${message}.`));

export function recordingPage(signal, id) {
  const url = `/api/recordings/${id}`;
  const coverage = h("div.stack", loadingState());
  const observations = h("div");
  const viewer = videoViewer(url, signal);
  const show = onChange((recording) => {
    setChildren(element.querySelector("h1"), recordingName(recording));
    setChildren(element.querySelector("header p"), `${formatTime(recording.started)} · ${formatPosition(recording.seconds)}`);
    setChildren(coverage, [...renderCoverage(recording), ...renderLeftOut(recording)]);
    setChildren(observations, renderObservations(recording, viewer.seek));
    viewer.setLength(recording.seconds);
  });
  const update = coalesce(() => api.get(url, signal).then(show, (error) => setChildren(coverage, errorState(error, update))));
  box.on("recording resync", update, signal);
  update();

  const back = h("a.button.quiet", { href: "#/recordings" }, icon("back"), "All recordings");
  const askCard = ownerOnly(() => card("Ask about it", null, analysisForm(url, update, signal)));
  const left = h("div.stack", askCard, card("Coverage", null, coverage), card("Observations", null, observations));
  const element = page("Recording", null, back, h("div.split", left, h("div.side-panel", viewer.element)));
  return element;
}

function videoViewer(url, signal) {
  const picture = new Picture();
  const readout = h("span.readout");
  const slider = h("input", { type: "range", min: 0, max: 0, step: 0.1, value: 0, "aria-label": "Time in the recording" });
  const draw = coalesce(async () => {
    const at = slider.valueAsNumber;
    try {
      const response = await request(withQuery(`${url}/frame`, { at }), { signal });
      await picture.show(await response.blob(), `The recording at ${formatPosition(at)}`);
    } catch (error) {
      picture.showPlaceholder(emptyState("hidden", "No picture here", error.message));
    }
  });
  const seek = (at) => {
    slider.value = at;
    setAttributes(slider, { "aria-valuetext": formatPosition(at) });
    setChildren(readout, `${formatPosition(at)} of ${formatPosition(Number(slider.max))}`);
    draw();
  };
  const setLength = (seconds) => {
    slider.max = seconds;
    seek(slider.valueAsNumber);
  };
  const save = () => {
    const start = Math.max(0, Math.min(slider.valueAsNumber, slider.max - MAX_CLIP_SECONDS));
    const end = Math.min(start + MAX_CLIP_SECONDS, slider.max);
    return download(withQuery(`${url}/clip`, { start, end }), fileName("mp4"));
  };
  slider.oninput = () => seek(slider.valueAsNumber);
  const saveButton = button("Download up to two minutes from here", save, { kind: "quiet.square", symbol: "download" });
  const controls = h("div.controls", h("div.track", h("div.marks"), slider), h("div.row.space-between", readout, saveButton));
  return { element: h("div.stack", picture.element, controls), seek, setLength };
}

function analysisForm(url, update, signal) {
  const result = h("div.stack", { role: "status" });
  const ask = async ({ query }) => {
    const progress = h("progress", { "aria-label": "Studied so far" });
    setChildren(result, progress);
    try {
      for await (const event of postStream(`${url}/analyze`, { query, stream: true }, signal)) {
        if (event.type === "error") throw new Error(toSentence(event.error.message));
        if (event.type === "done") setChildren(result, renderAnswer(event));
        else setAttributes(progress, { value: event.done_seconds, max: event.total_seconds });
        update();
      }
    } finally {
      progress.remove();
    }
  };
  const input = h("input", { name: "query", required: true, placeholder: "When did the test fail?", "aria-label": "Question" });
  return [form("form.line", ask, input, h("button.primary", "Ask")), result];
}

function renderAnswer({ state, answer, failed }) {
  const gaps = failed.map((gap) => `${formatRange(gap)} (${gap.error})`).join("; ");
  return [
    answer && h("p.answer", renderMarkdown(answer)),
    state !== "completed" && h("p.notice.warning", `Not all of it was studied${gaps && `: ${gaps}`}. Ask again to try the rest.`),
  ];
}

const formatRange = ({ start, end }) => `${formatPosition(start)}–${formatPosition(end)}`;

function renderCoverage({ seconds, coverage, unavailable }) {
  const bar = (title, spans) => {
    const segments = spans.map(([tone, , { start, end }]) => placeSpan(h(`i.${tone}`), start / seconds, (end - start) / seconds));
    const description = spans.map(([, label, span]) => `${label} ${formatRange(span)}`).join(", ");
    return h("div.coverage", h("p", title), h("div.bar", { "aria-hidden": "true" }, segments), h("p.hint", description));
  };
  const queryBars = coverage.map(({ query, modality, covered, failed }) => {
    const spans = [...covered.map((it) => ["ok", "Studied", it]), ...failed.map((it) => ["failed", "Failed", it])];
    return bar(modality === "audio" ? `${query} (sound)` : query, spans);
  });
  return [
    queryBars.length
      ? queryBars
      : h("p.muted", "Nothing has been studied yet. Each question shows here with the stretches that it has covered."),
    unavailable.length > 0 &&
      bar(
        "Without pictures",
        unavailable.map((it) => ["warning", humanize(it.reason), it]),
      ),
  ];
}

function renderObservations({ observations }, seek) {
  if (!observations.length)
    return h("p.muted", "None yet. What the model sees is kept here, so that it is never paid for twice.");
  return h(
    "ul.list.flush",
    observations.map((observation) => {
      const { start, summary, query, degraded, image_url } = observation;
      const time = button(formatRange(observation), () => seek(start), {
        kind: "time",
        title: "Show this in the picture",
      });
      const details = h(
        "div",
        h("p.row", time, degraded && badge("degraded", "Reduced detail")),
        h("p", renderMarkdown(summary)),
        h("p.hint", query),
      );
      return h("li", details, image_url && thumbnail(image_url, `At ${formatPosition(start)}`));
    }),
  );
}

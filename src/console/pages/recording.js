// The page of one recording: its frames, the ranges that each question has analysed, and the observations.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, ownerOnly } from "../lib/controls.js";
import { h, icon, keepingFocus, onChange, placeSpan, setChildren } from "../lib/dom.js";
import { formatPosition, formatRange, formatTime, humanize } from "../lib/format.js";
import { renderMarkdown } from "../lib/markdown.js";
import { thumbnail } from "../lib/pictures.js";
import { card, liveView, page } from "../lib/states.js";
import { analysisCard } from "./recording-question.js";
import { videoViewer } from "./recording-viewer.js";

export function recordingName({ name, screen, task_id }) {
  if (name) return name;
  if (task_id) return `Task ${task_id}`;
  return screen ? `Screen “${screen}”` : "Imported video";
}

export const renderLeftOut = ({ left_out }) => left_out.map(({ message }) => h("p.hint", `${message}.`));

export function recordingPage(signal, id) {
  const url = `/api/recordings/${id}`;
  const observations = h("div", { tabindex: -1 });
  const actions = h("div.row");
  const viewer = videoViewer(url, signal);
  const showObservations = onChange((list) =>
    keepingFocus(observations, () => setChildren(observations, renderObservations(list, viewer.seek))),
  );
  const stop = () => api.post(`${url}/stop`).then(coverage.reload);
  const showActions = onChange((state) =>
    setChildren(actions, state && [badge(state), ownerOnly(() => button("Stop", stop, { symbol: "stop" }))]),
  );
  let isOpen = false;

  /** `recording` is null once it has been deleted. */
  const show = (recording) => {
    isOpen = Boolean(recording) && recording.state !== "ended";
    showActions(isOpen && recording.state);
    showObservations(recording?.observations ?? []);
    viewer.setRecording(recording);
    if (!recording) return;
    const details = [formatTime(recording.started), formatPosition(recording.seconds), recording.note];
    setChildren(element.querySelector("h1"), recordingName(recording));
    setChildren(element.querySelector("header p"), details.filter(Boolean).join(" · "));
  };
  const load = async () => {
    const recording = await api.get(url, signal).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    show(recording);
    return recording;
  };
  const coverage = liveView("recording", signal, load, (recording) =>
    recording ? [renderCoverage(recording), renderLeftOut(recording)] : h("p.notice.warning", "This recording has been deleted."),
  );
  box.on("status", () => (isOpen || box.status?.analysis.running) && coverage.reload(), signal);

  const back = h("a.button.quiet", { href: "#/recordings" }, icon("back"), "All recordings");
  const askCard = ownerOnly(() => analysisCard(url, coverage.reload, signal));
  const left = h("div.stack", askCard, card("Coverage", null, coverage.element), card("Observations", null, observations));
  const element = page("Recording", null, [actions, back], h("div.split", left, h("div.side-panel", viewer.element)));
  return element;
}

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

function renderObservations(observations, seek) {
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
        h("div.markdown", renderMarkdown(summary)),
        h("p.hint", query),
      );
      return h("li", details, image_url && thumbnail(image_url, `At ${formatPosition(start)}`));
    }),
  );
}

"use strict";
// Whatever comes from a trace is set as text, and never as markup.
function add(parent, tag, className, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

const glyphs = { swap: "▼", fault: "⚡", step: "▽", write: "◆", sql: "●" };
const states = { up: "up", down: "down", fault: "down, by an injected fault" };

function drawTimeline(run, data) {
  const root = run.querySelector(".timeline");
  const place = (node, from, to, title) => {
    node.style.left = `${(100 * from) / data.length}%`;
    if (to !== null) node.style.width = `${(100 * (to - from)) / data.length}%`;
    node.title = title;
    return node;
  };
  const row = (parent, className, name) => {
    const node = add(parent, "div", `row ${className}`);
    add(node, "div", "name", name).title = name;
    return add(node, "div", "track");
  };
  const mark = (track, m, label = "") => place(add(track, "span", `marker ${m.kind}`, glyphs[m.kind] + label), m.at, null, `event ${m.event}: ${m.text}`);

  const top = add(root, "div", "top");
  const steps = (data.markers ?? []).filter((m) => m.kind !== "write" && m.kind !== "sql");
  // Labels take turns among a few rows, so that steps which are close stay legible.
  const tracks = steps.slice(0, 3).map((_, i) => row(top, "heading", i ? "" : "steps, in order →"));
  steps.forEach((m, i) => mark(tracks[i % tracks.length], m, ` ${m.text}`));
  const others = (data.markers ?? []).filter((m) => !steps.includes(m));
  if (others.length) {
    const track = row(top, "", "other writes");
    others.forEach((m) => mark(track, m));
  }

  const clusters = (data.clusters ?? []).map((c) => {
    const node = add(root, "div", "cluster");
    const heading = row(node, "heading", c.name);
    const alike = data.clusters.filter((other) => other.like === c.name).length;
    if (alike) row(node, "alike dim", `and ${alike} more like it`);
    (c.markers ?? []).forEach((m) => mark(heading, m));
    const rows = (c.lanes ?? []).map((lane) => {
      const track = row(node, "lane", `${lane.component} · ${lane.member}`);
      for (const s of lane.spans) {
        const restarted = s.state === "up" && s.revision > 0;
        const span = add(track, "div", `span ${s.state} ${restarted ? "restarted" : ""}`, restarted && s.revision > 1 ? `×${s.revision}` : "");
        place(span, s.from, s.to, `${lane.member}: ${states[s.state]}, restarts so far: ${s.revision}`);
      }
      return { node: track.parentNode, words: `${c.name} ${lane.component} ${lane.member}` };
    });
    for (const v of c.voters ?? []) {
      const track = row(node, "voters", `${v.component} voters up ┄ quorum`);
      const most = Math.max(1, ...v.levels.map((l) => l.of));
      v.levels.forEach((l, i) => {
        const to = v.levels[i + 1]?.at ?? data.length;
        const title = `${l.up} of ${l.of} voters up, needs ${l.needed}`;
        place(add(track, "div", `level ${l.up < l.needed ? "lost" : ""}`, l.up), l.at, to, title).style.height = `${Math.max(3, (30 * l.up) / most)}px`;
        place(add(track, "div", "needed"), l.at, to, title).style.bottom = `${(30 * l.needed) / most}px`;
      });
      rows.push({ node: track.parentNode, words: `${c.name} ${v.component} voters` });
    }
    const shades = add(node, "div", "shades");
    (c.overlaps ?? []).forEach((o) => place(add(shades, "div", "overlap"), o.from, o.to, ""));
    return { name: c.name, like: c.like, node, rows, shades };
  });

  run.querySelector(".zoom").addEventListener("input", (e) => root.style.setProperty("--zoom", e.target.value));
  const filter = run.querySelector(".filter");
  const everyone = run.querySelector(".everyone input");
  everyone.parentNode.hidden = !clusters.some((c) => c.like);
  // A cluster that is like an earlier one shows only if it is asked for: by the box, or by a filter that leaves the earlier one out.
  const show = () => {
    const terms = filter.value.toLowerCase().split(/\s+/);
    const shown = new Set();
    for (const c of clusters) {
      c.rows.forEach((r) => (r.node.hidden = !terms.every((term) => r.words.toLowerCase().includes(term))));
      c.node.hidden = c.rows.every((r) => r.node.hidden) || (!everyone.checked && shown.has(c.like));
      if (!c.node.hidden) shown.add(c.name);
    }
    root.querySelectorAll(".alike").forEach((node) => (node.hidden = everyone.checked));
  };
  filter.addEventListener("input", show);
  everyone.addEventListener("input", show);
  show();
  root.addEventListener("click", (e) => {
    if (e.target.title) run.querySelector(".readout").textContent = e.target.title;
  });

  const witnesses = new Map((data.witnesses ?? []).map((w) => [String(w.event), w]));
  for (const violation of run.querySelectorAll(".violation")) {
    violation.addEventListener("toggle", () => {
      root.querySelectorAll(".witness").forEach((line) => line.remove());
      if (!violation.open) return;
      const events = violation.dataset.events.split(" ").flatMap((n) => witnesses.get(n) ?? []);
      const list = violation.querySelector(".events");
      list.replaceChildren();
      events.forEach((w) => add(list, "li", "", `event ${w.event}: ${w.text}`));
      const words = violation.firstElementChild.textContent.split(/[\s,:]+/);
      const named = clusters.filter((c) => words.includes(c.name));
      named.forEach((c) => (c.node.hidden = false));
      for (const c of named.length ? named : clusters) events.forEach((w) => place(add(c.shades, "div", "witness"), w.at, null, ""));
      if (named.length) root.scrollTop = named[0].node.offsetTop - root.offsetTop - top.offsetHeight;
    });
  }
}

for (const run of document.querySelectorAll(".run")) {
  const data = run.querySelector('script[type="application/json"]');
  if (data) drawTimeline(run, JSON.parse(data.textContent));
}

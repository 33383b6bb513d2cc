export const TIMELINE_STYLE = `
:root { color-scheme: light dark; font: 14px/1.5 system-ui, sans-serif; --quiet: light-dark(#59616b, #a4acb6);
  --line: light-dark(#dfe3e8, #333941); --page: light-dark(#f6f7f9, #14171b); background: var(--page); }
body { max-width: 84rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; margin: 0; }
h2 { font-size: 1.1rem; margin: 2rem 0 .6rem; }
p, time, small, dt, .columns, .what code { color: var(--quiet); }
ol, ul { list-style: none; margin: 0; padding: 0; }
time, small, pre, code { font: .9rem/1.65 ui-monospace, monospace; }
pre { white-space: pre-wrap; margin: 0; padding: .7rem; background: var(--page); border-radius: 6px; }
b { color: var(--tone); }
.neutral { --tone: var(--quiet); }
.good { --tone: light-dark(#176c37, #62c884); }
.caution { --tone: light-dark(#8a5800, #e5b34d); }
.bad { --tone: light-dark(#b3261e, #ff8d84); }
.card { background: light-dark(#fff, #1d2126); border: 1px solid var(--line); border-radius: 10px; }
.gaps { color: var(--tone); border-color: var(--tone); padding: .6rem 1rem; }
.counts { display: flex; flex-wrap: wrap; gap: .7rem; margin: 1.3rem 0; }
.counts li { min-width: 5rem; padding: .6rem 1rem; }
.counts b { display: block; font-size: 1.7rem; line-height: 1.2; }
summary { cursor: pointer; }
summary:hover { background: color-mix(in srgb, var(--line) 25%, transparent); }
.columns, .call summary { display: grid; gap: 0 1rem; padding: .55rem 1rem .55rem 2rem; align-items: baseline;
  grid-template-columns: 5.6rem minmax(0, 5fr) minmax(0, 1fr) 6.5rem minmax(0, 4fr) minmax(0, 2fr); }
.columns { font-size: .85rem; font-weight: 600; }
.call, .event + .event, .notices li + li { border-top: 1px solid var(--line); }
.call summary { position: relative; }
.call summary::before { content: "›"; position: absolute; left: .9rem; top: .5rem; color: var(--quiet); }
.call [open] summary::before { rotate: 90deg; }
.what { white-space: nowrap; overflow: hidden; text-overflow: ellipsis; }
.what > * { unicode-bidi: isolate; margin-right: .3rem; }
.outcome b { display: inline-block; padding: 0 .6rem; border-radius: .8rem; font-size: .9rem; font-weight: 600;
  background: color-mix(in srgb, var(--tone) 13%, transparent); }
dl { display: grid; grid-template-columns: 7rem minmax(0, 1fr); gap: .4rem 1rem; margin: .4rem 1rem 1rem 2rem; }
dd { margin: 0; white-space: pre-wrap; }
.event, .notices li { padding: .55rem 1rem; }
.event summary > *, .notices time, dd time { margin-right: .6rem; }
@media (max-width: 56rem) {
  .columns, .call summary > :empty { display: none; }
  .call summary { grid-template-columns: minmax(0, 1fr) auto; }
  .call summary > * { grid-column: 1 / -1; }
  .call summary > time { grid-area: 1 / 1; }
  .call summary > .outcome { grid-area: 1 / 2; }
  .user::before { content: "For "; }
  dl { grid-template-columns: minmax(0, 1fr); gap: .1rem; }
}
`;

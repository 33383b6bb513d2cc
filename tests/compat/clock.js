// Stored requests, grants and delegations expire, so the tests run a minute after they were stored.
// The clock keeps ticking. A child process loads this file with --import, and so shares the shift.
const RealDate = Date;

export function shiftClock(shiftMs) {
  process.env.CLOCK_SHIFT_MS = String(shiftMs);
  const now = () => RealDate.now() + shiftMs;
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, args, subclass) => Reflect.construct(target, args.length ? args : [now()], subclass),
    get: (target, name) => (name === "now" ? now : target[name]),
  });
}

export const setClock = (time) => shiftClock(time - RealDate.now());

if (process.env.CLOCK_SHIFT_MS) shiftClock(Number(process.env.CLOCK_SHIFT_MS));

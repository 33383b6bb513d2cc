process.on("exit", () => {
  // A benchmark's own children inherit this import, and have a channel to their parent.
  if (!process.send)
    console.log(`Peak memory, peers included: ${Math.round(process.resourceUsage().maxRSS / 1024)} MiB`);
});

// A phone locks its screen in a hands-free call, and that stops the sound.

let isWanted = false;
let lock = null;

export async function keepAwake(wanted) {
  isWanted = wanted;
  const held = lock;
  // A browser refuses in a hidden tab, or to save its battery.
  lock = wanted ? navigator.wakeLock?.request("screen").catch(() => null) : null;
  (await held)?.release();
}

// The lock is lost whenever the page is hidden.
document.addEventListener("visibilitychange", () => isWanted && !document.hidden && keepAwake(true));

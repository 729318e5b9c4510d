// Keeps the screen on. A page on plain http has no Wake Lock, but browsers stay awake while a
// visible video plays a media stream, however small and even without sound.

const canvas = Object.assign(document.createElement("canvas"), { width: 2, height: 2 });
const video = Object.assign(document.createElement("video"), { className: "awake", muted: true, playsInline: true, ariaHidden: "true" });
let wanted = false;

/** @param {boolean} on */
export function stayAwake(on) {
  const changed = on !== wanted;
  wanted = on;
  if (changed && on) {
    document.body.append(video);
    resume();
  } else if (changed) {
    video.pause();
  }
}

// A browser pauses the video when the page is hidden, and may wait for a touch to play it.
function resume() {
  if (!wanted) return;
  canvas.getContext("2d")?.fillRect(0, 0, 2, 2);
  video.srcObject ??= canvas.captureStream();
  if (video.paused) video.play().catch(() => {});
}

setInterval(resume, 1000);
addEventListener("pointerup", () => video.paused && resume());

// Opens a page in Chromium, runs a test's script, and prints what that returns and the page's errors.
// Arguments: the page's address, the window's width, and the script. A narrow window is a phone's.

const { execFileSync } = require("node:child_process");
const { chromium } = require("playwright-core");

const [address, width, script] = process.argv.slice(2);

/** What scripts may use inside the page. */
function helpers() {
  window.all = (query) => [...document.querySelectorAll(query)].filter((node) => node.checkVisibility());
  window.texts = (query) => all(query).map((node) => node.textContent);
  window.range = () => all("[data-range]")[0].dataset.range.split("-").map(Number);
  window.track = (name) => all(".track").find((track) => track.querySelector("b").textContent === name);
  /** The number of pixels of a track that have one of the page's colours. */
  window.inked = (name, colour) => {
    const canvas = track(name).querySelector("canvas");
    const rgb = getComputedStyle(document.body).getPropertyValue(`--${colour}`).match(/\w\w/g).map((hex) => parseInt(hex, 16));
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((alpha, at) => at % 4 === 3 && alpha > 100 && rgb.every((part, index) => Math.abs(data[at - 3 + index] - part) < 8)).length;
  };
  // Text on a canvas cannot be read back, so each is noted with its place.
  const { fillText, clearRect } = CanvasRenderingContext2D.prototype;
  Object.assign(CanvasRenderingContext2D.prototype, {
    clearRect(...area) {
      this.canvas.labels = [];
      clearRect.apply(this, area);
    },
    fillText(text, x, y) {
      const { actualBoundingBoxLeft: left, actualBoundingBoxRight: right } = this.measureText(text);
      if (text) this.canvas.labels.push({ text, isWhole: x - left >= 0 && x + right <= this.canvas.width });
      fillText.call(this, text, x, y);
    },
  });
}

(async () => {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  const browser = await chromium.launch({ executablePath });
  try {
    const isPhone = width < 700;
    const viewport = { width: Number(width), height: 850 };
    const page = await browser.newPage({ viewport, hasTouch: isPhone, isMobile: isPhone, deviceScaleFactor: isPhone ? 2 : 1, reducedMotion: "reduce" });
    const errors = [];
    page.setDefaultTimeout(120_000);
    page.on("pageerror", (error) => errors.push(error.stack));
    page.on("console", (message) => message.type() === "error" && !/^Failed to load/.test(message.text()) && errors.push(message.text()));
    await page.addInitScript(helpers);
    await page.goto(address);
    await page.waitForSelector("h1");

    const drawn = () => page.evaluate(() => new Promise((resume) => requestAnimationFrame(() => requestAnimationFrame(resume))));
    const inside = async (code) => (await drawn(), page.evaluate(code));
    /** The point at a share of a track's plot. */
    const at = (name, share) => page.evaluate(([name, share]) => {
      track(name).scrollIntoView({ block: "center" });
      const { left, top, width, height } = track(name).querySelector(".u-over").getBoundingClientRect();
      return { x: left + share * width, y: top + height / 2 };
    }, [name, share]);
    const hover = async (name, share) => page.mouse.move(...Object.values(await at(name, share)));
    /** Moves a finger for each pair of shares of the score's plot, from the first to the second. */
    const touch = async (...fingers) => {
      const session = await page.context().newCDPSession(page);
      for (let step = 0; step <= 8; step++) {
        const touchPoints = await Promise.all(fingers.map(([from, to]) => at("score", from + ((to - from) * step) / 8)));
        await session.send("Input.dispatchTouchEvent", { type: step ? "touchMove" : "touchStart", touchPoints: touchPoints.map((point, id) => ({ ...point, id })) });
      }
      await session.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
    };
    const found = await new (async () => {}).constructor("page", "inside", "hover", "touch", "require", script)(page, inside, hover, touch, require);
    console.log(JSON.stringify([errors, found ?? null]));
  } finally {
    await browser.close();
  }
})();

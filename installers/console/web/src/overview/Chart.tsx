import { chartSeconds } from "./metrics";

type Point = { time: number; value: number };

const [width, height] = [240, 48];

/** Draws the newest point at the right edge, on a scale that starts at zero. */
export function Chart({ points, description }: { points: Point[]; description: string }) {
  const [start, end] = [points[0]?.time ?? 0, points.at(-1)?.time ?? 0];
  const seconds = Math.min(chartSeconds, Math.max(end - start, 1));
  const top = Math.max(1, ...points.map(({ value }) => value)) * 1.15;
  const y = (value: number) => (height - 1 - (value / top) * (height - 2)).toFixed(1);
  const line =
    points.length === 1
      ? `0,${y(points[0]?.value ?? 0)} ${width},${y(points[0]?.value ?? 0)}`
      : points.map(({ time, value }) => `${(width * (1 - (end - time) / seconds)).toFixed(1)},${y(value)}`).join(" ");
  return (
    <svg class="chart" viewBox={`0 0 ${width} ${height}`} preserveAspectRatio="none" role="img" aria-label={description}>
      {line && <polygon points={`0,${height} ${line} ${width},${height}`} />}
      <polyline points={line} />
    </svg>
  );
}

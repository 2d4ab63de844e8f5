/** The one use of ECharts. It loads with the first chart that needs it. */

import { BarChart, LineChart, MapChart, PieChart, ScatterChart } from "echarts/charts";
import {
  GeoComponent,
  GridComponent,
  LegendScrollComponent,
  TooltipComponent,
  VisualMapContinuousComponent,
} from "echarts/components";
import { type EChartsType, getMap, init, use as register, registerMap } from "echarts/core";
import { CanvasRenderer } from "echarts/renderers";
import { type Ref, useEffect, useImperativeHandle, useRef } from "react";
import type { ChartData } from "./data";
import { useLook } from "./look";
import { optionsFor } from "./options";

register([
  BarChart,
  LineChart,
  MapChart,
  PieChart,
  ScatterChart,
  GeoComponent,
  GridComponent,
  LegendScrollComponent,
  TooltipComponent,
  VisualMapContinuousComponent,
  CanvasRenderer,
]);

export interface PlotHandle {
  draw(pixelRatio: number): HTMLCanvasElement | undefined;
}

interface PlotProps {
  ref: Ref<PlotHandle>;
  data: ChartData;
  label: string;
  bare?: boolean;
}

export default function Plot({ ref, data, label, bare }: PlotProps) {
  const box = useRef<HTMLDivElement>(null);
  const chart = useRef<EChartsType>(null);
  const look = useLook();

  useEffect(() => {
    const element = box.current as HTMLDivElement;
    const made = init(element);
    // A hidden tab has no size to draw at.
    const observer = new ResizeObserver(() => element.clientWidth > 0 && made.resize());
    observer.observe(element);
    chart.current = made;
    return () => {
      observer.disconnect();
      made.dispose();
    };
  }, []);

  useEffect(() => {
    const { atlas } = data;
    if (atlas && !getMap(atlas.id)) registerMap(atlas.id, atlas.outlines as Parameters<typeof registerMap>[1]);
    chart.current?.setOption(optionsFor(data, look, bare), true);
  }, [data, look, bare]);

  useImperativeHandle(ref, () => ({ draw: (pixelRatio) => chart.current?.renderToCanvas({ pixelRatio }) }), []);

  return (
    <div className="relative min-h-0 grow overflow-hidden">
      <div ref={box} role="img" aria-label={label} className="size-full" />
    </div>
  );
}

import { Body, Controller, Get, Injectable, Param, Post, Query, applyDecorators } from '@nestjs/common';
import * as mcp from 'nest-mcp-server';
import { Content, type Progress, Prompt, ResourceTemplate, Tool as McpTool, ToolArg } from 'nest-mcp-server';
import { type Observable, of } from 'rxjs';
import { z } from 'zod';
import { Level, Member } from './types.js';
import type * as types from './types.js';

const ReadOnlyTool = () => applyDecorators(mcp.Tool({ annotations: { readOnlyHint: true } }));

@Injectable()
export class Weather {
  /**
   * Get the forecast for a city.
   * @param city City name
   */
  @McpTool()
  async forecast(
    city: string,
    days = 3,
    unit?: 'celsius' | 'fahrenheit',
    progress?: Progress,
  ): Promise<types.Forecast> {
    progress?.report(1);
    return {
      city: `${city} ${days} ${unit}`,
      at: new Date(0),
      extra: undefined,
      secret: 1,
    } as types.Forecast;
  }

  @mcp.Tool()
  everything(
    page: types.Page<types.Place>,
    tree: types.Tree,
    figures: types.Figure[],
    scores: Record<string, number>,
    id: types.Id,
    limit: number | null,
    level = Level.High,
  ) {
    return {
      since: figures.map((figure) => figure.kind === 'box' && figure.since.getUTCFullYear()),
      page,
      tree,
      scores,
      id,
      limit,
      level,
    };
  }

  @ReadOnlyTool()
  whole({ text, times = 2 }: { text: string; times?: number }): Observable<{ echo: string }> {
    return of({ echo: text.repeat(times) });
  }

  @McpTool()
  party(party: types.PartyDto, tags?: Set<string>, data?: types.Json): string {
    return `${party.guests[0].constructor.name} ${party.guests[0].age} ${tags?.size} ${JSON.stringify(data)}`;
  }

  /** Overruled. */
  @McpTool({ description: 'Explicit', outputSchema: false })
  explicit(
    @ToolArg('count', { type: 'integer', description: 'Explicit too' }) n: number,
    @ToolArg('words') words: string[] = [],
  ): { n: number } {
    return { n: n + words.length };
  }

  @McpTool({ inputSchema: z.object({ word: z.string() }) })
  schema(word: string) {
    return word;
  }

  @McpTool()
  member(): Member {
    return new Member();
  }

  @McpTool()
  block(): Content {
    return Content.text('block');
  }

  @McpTool()
  maybe(): { id: bigint } | undefined {
    return undefined;
  }

  /**
   * Plan a day.
   * @param hours - How long
   */
  @Prompt()
  plan(hours: number, pace: 'slow' | 'fast' = 'slow') {
    return `${hours + 1} ${pace}`;
  }

  @ResourceTemplate({ uriTemplate: 'weather://{year}{?city}' })
  archive(year: number, city = 'Oslo') {
    return { year, city };
  }
}

@Controller('places')
export class Places {
  /** Move a place. */
  @McpTool()
  @Post(':id')
  move(@Param('id') id: string, @Body() place: types.Place) {
    return { id, ...place };
  }

  @McpTool()
  @Get()
  find(@Query('kind') kind: 'town' | 'lake', @Query('near') near?: string) {
    return { kind, near };
  }

  /** Its rows have more than its type says, and a null. */
  @McpTool()
  @Post()
  order(@Body() body: any): { at: Date } {
    return { at: null, ...body };
  }
}

openapi: 3.1.0
info:
  title: ordertally
  version: "1"
  description: >-
    `ingest serve` has the routes tagged ingest, `aggregator --http` those tagged aggregator, and `ordertally serve`
    all of them. An id or an address in a path is percent-encoded. While the results are being rebuilt, as after a reset,
    they are partial, and every answer under /v1 that reads them has the header `Ordertally-Catching-Up: true`.
    An unknown route or method gets a plain-text 404 or 405. Text sorts without regard to case and accents, and with
    `Street 2` before `Street 10`.
  license: {name: MIT, identifier: MIT}
servers:
  - {url: "http://127.0.0.1:8080", description: ordertally serve}
  - {url: "http://127.0.0.1:8081", description: ingest serve}
tags:
  - {name: ingest, description: Publishing to the input topics.}
  - {name: serve, description: "What people send from the page. Only `ordertally serve` has these."}
  - {name: aggregator, description: Reading results. Any aggregator answers for any key.}
security:
  - token: []
  - {}

paths:
  /v1/orders:
    post:
      operationId: publishOrders
      tags: [ingest]
      summary: Publish orders, each of which replaces any earlier version
      requestBody:
        required: true
        description: At most 16 MiB. The body's shape decides how it is read, not its Content-Type.
        content:
          application/json:
            schema:
              oneOf:
                - $ref: schemas/orders.json
                - {type: array, items: {$ref: schemas/orders.json}}
          application/jsonl:
            schema: {type: string, description: An order on each line.}
      responses:
        "200": {$ref: "#/components/responses/Published"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "409": {$ref: "#/components/responses/Foreign"}
        "502": {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Unacknowledged"}
  /v1/items:
    post:
      operationId: publishItems
      tags: [ingest]
      summary: Publish items, of which each order keeps the dearest
      requestBody:
        required: true
        description: At most 16 MiB. The body's shape decides how it is read, not its Content-Type.
        content:
          application/json:
            schema:
              oneOf:
                - $ref: schemas/items.json
                - {type: array, items: {$ref: schemas/items.json}}
          application/jsonl:
            schema: {type: string, description: An item on each line.}
      responses:
        "200": {$ref: "#/components/responses/Published"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "409": {$ref: "#/components/responses/Foreign"}
        "502": {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Unacknowledged"}
  /v1/orders/{id}:
    get:
      operationId: getOrder
      tags: [aggregator]
      summary: An order that counts, and its dearest item
      description: One that is unknown, deleted or skipped gets a 404. Times are in UTC.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string, maxLength: 256}}
      responses:
        "200":
          description: The order.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Order"}}
        "400": {$ref: "#/components/responses/BadParameter"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "501": {$ref: "#/components/responses/NoIndex"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failed"}
    delete:
      operationId: deleteOrder
      tags: [ingest]
      summary: Delete an order and its items
      parameters:
        - {name: id, in: path, required: true, schema: {type: string, maxLength: 256}}
        - name: updatedAt
          in: query
          description: >-
            When the order was deleted, at most a day ahead. Versions and items with an earlier time are then ignored
            whenever they come, and an order that already has a later version stays.
          schema: {type: string, format: date-time}
      responses:
        "200":
          description: Kafka has acknowledged the delete on both input topics, whether or not there was such an order.
          content:
            application/json:
              schema:
                type: object
                required: [deleted]
                additionalProperties: false
                properties:
                  deleted: {type: string, description: "The id, trimmed and NFC-normalised."}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Foreign"}
        "502": {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Unacknowledged"}

  /v1/results:
    get:
      operationId: listResults
      tags: [aggregator]
      summary: The pipeline's results and their columns
      responses:
        "200":
          description: The results.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Results"}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /v1/results/{name}:
    get:
      operationId: getResult
      tags: [aggregator]
      summary: The rows of any tally, filtered, summed, searched, sorted and paged
      description: Rows in several currencies need `currency`, and get a 400 without it.
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - {name: by, in: query, description: "The columns to keep, with commas. The others are summed over.", schema: {type: string}}
        - $ref: "#/components/parameters/filters"
        - $ref: "#/components/parameters/firstPeriod"
        - $ref: "#/components/parameters/lastPeriod"
        - {name: q, in: query, description: "A part of any kept column, whatever its case and accents. Exact matches come first.", schema: {type: string, maxLength: 1024}}
        - {name: sort, in: query, description: "A kept column or a figure. By default the first amount.", schema: {type: string}}
        - {name: order, in: query, description: "By default asc for text, and desc otherwise.", schema: {enum: [asc, desc]}}
        - $ref: "#/components/parameters/currency"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
      responses:
        "200":
          description: A page. Ties are in order of the kept columns.
          content:
            application/json: {schema: {$ref: "#/components/schemas/ResultPage"}}
        "400": {$ref: "#/components/responses/BadParameter"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failed"}
  /v1/results/{name}/currencies:
    get:
      operationId: getCurrencies
      tags: [aggregator]
      summary: A tally's sums in each currency
      description: For all time. `from` and `to` are refused.
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: In order of currency. Blank stands for orders that have none.
          content:
            application/json:
              schema:
                type: object
                required: [currencies]
                additionalProperties: false
                properties:
                  currencies: {type: array, items: {$ref: "#/components/schemas/Row", required: [currency]}}
                  filling: {$ref: "#/components/schemas/Filling"}
                  ageSeconds: {$ref: "#/components/schemas/Age"}
        "400": {$ref: "#/components/responses/BadParameter"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failed"}
  /v1/results/{name}/orders:
    get:
      operationId: listResultOrders
      tags: [aggregator]
      summary: The orders that make some rows of a tally
      description: >-
        Once the aggregator has caught up, `overall` equals the rows, except for items whose order has not come or does not
        count. When a pipeline with large orders gets its first tally of lines, the index is built again, with a 503 meanwhile.
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/filters"
        - $ref: "#/components/parameters/firstPeriod"
        - $ref: "#/components/parameters/lastPeriod"
        - $ref: "#/components/parameters/currency"
        - $ref: "#/components/parameters/limit"
        - {name: offset, in: query, schema: {type: integer, minimum: 0, maximum: 100000, default: 0}}
      responses:
        "200":
          description: A page, the newest first. Orders with no createdAt come last, and ties are in order of id.
          content:
            application/json: {schema: {$ref: "#/components/schemas/TallyOrderPage"}}
        "400": {$ref: "#/components/responses/BadParameter"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "501": {$ref: "#/components/responses/NoIndex"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failed"}
  /v1/addresses:
    get:
      operationId: listAddresses
      tags: [aggregator]
      summary: The address totals, searched, sorted and paged
      description: Orders in several currencies need `currency`, and get a 400 without it.
      parameters:
        - {name: sort, in: query, schema: {enum: [address, total, orders, paid, refund], default: total}}
        - {name: order, in: query, description: "By default asc for address, and desc otherwise.", schema: {enum: [asc, desc]}}
        - {name: q, in: query, description: "A part of the address, whatever its case and accents. Exact matches come first.", schema: {type: string, maxLength: 1024}}
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/currency"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
      responses:
        "200":
          description: A page. Ties are in order of address.
          content:
            application/json: {schema: {$ref: "#/components/schemas/AddressPage"}}
        "400": {$ref: "#/components/responses/BadParameter"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failed"}
  /v1/addresses/{address}:
    get:
      operationId: getAddress
      tags: [aggregator]
      summary: One address's totals
      description: For all time. `from` and `to` are refused.
      parameters:
        - {name: address, in: path, required: true, schema: {type: string, maxLength: 1024}}
      responses:
        "200":
          description: The value on the address-totals topic.
          content:
            application/json: {schema: {$ref: schemas/address-totals.json}}
        "400": {$ref: "#/components/responses/BadParameter"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failed"}
  /v1/addresses/{address}/orders:
    get:
      operationId: listOrders
      tags: [aggregator]
      summary: The orders that make an address's total
      description: Each request reads all orders that match, so a period makes a very large address quicker.
      parameters:
        - {name: address, in: path, required: true, schema: {type: string, maxLength: 1024}}
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/currency"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
      responses:
        "200":
          description: A page, the newest first. Orders with no createdAt come last, and ties are in order of id.
          content:
            application/json: {schema: {$ref: "#/components/schemas/OrderPage"}}
        "400": {$ref: "#/components/responses/BadParameter"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "501": {$ref: "#/components/responses/NoIndex"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failed"}
  /v1/daily:
    get:
      operationId: getSeries
      tags: [aggregator]
      summary: Totals by day or month, overall or for an address
      description: A month counts only its days within `from` and `to`. A pipeline without daily totals answers 400.
      parameters:
        - {name: by, in: query, schema: {enum: [day, month], default: day}}
        - {name: address, in: query, description: By default all of them., schema: {type: string, maxLength: 1024}}
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/currency"
      responses:
        "200":
          description: The series.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Series"}}
        "400": {$ref: "#/components/responses/BadParameter"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failed"}
  /v1/max-cost/{orderId}:
    get:
      operationId: getMaxCost
      tags: [aggregator]
      summary: One order's dearest item
      parameters:
        - {name: orderId, in: path, required: true, schema: {type: string, maxLength: 256}}
      responses:
        "200":
          description: The value on the max-cost topic.
          content:
            application/json: {schema: {$ref: schemas/max-cost.json}}
        "400": {$ref: "#/components/responses/BadParameter"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failed"}
  /v1/downloads/{file}:
    get:
      operationId: download
      tags: [aggregator]
      summary: A whole result
      description: >-
        At most 8 downloads run at once, 6 of them for one client, and another gets a 503. One whose client takes nothing for 20 s is cut.
        A tally that is filling gets a 503, and has no sheet in results.xlsx. During a rebuild every download gets a 503.
        Downloads are for all time, and refuse `from` and `to`.
      parameters:
        - name: file
          in: path
          required: true
          description: A result's name with .csv, .jsonl or .xlsx, or results.xlsx for them all.
          schema: {type: string, examples: [address-totals.csv, max-cost.jsonl, results.xlsx]}
      responses:
        "200":
          description: The file. The connection breaks if it cannot be sent whole.
          content:
            text/csv: {schema: {type: string}}
            application/jsonl: {schema: {type: string}}
            application/vnd.openxmlformats-officedocument.spreadsheetml.sheet: {}
        "400": {$ref: "#/components/responses/BadParameter"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failed"}
  /v1/status:
    get:
      operationId: getStatus
      tags: [aggregator]
      summary: The progress of all shards
      responses:
        "200":
          description: The status, which is shared between the requests of one second.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Status"}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/dead-letters:
    get:
      operationId: listDeadLetters
      tags: [aggregator]
      summary: A page of the open dead letters, and their counts
      description: >-
        The cut letters are kept in the state folder until the process ends. Each request reads the topic on for half a
        second at most, and an answer is kept for a second. Past 200 causes, new ones count as `(other causes)`.
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 20}}
        - {$ref: "#/components/parameters/offset"}
        - {name: cause, in: query, description: "Only the letters of this cause, as `causes` spells it. Blank is all.", schema: {type: string}}
      responses:
        "200":
          description: The newest first, each letter once.
          content:
            application/json: {schema: {$ref: "#/components/schemas/DeadLetters"}}
        "400": {$ref: "#/components/responses/BadParameter"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failed"}
  /v1/dead-letters.zip:
    get:
      operationId: downloadDeadLetters
      tags: [aggregator]
      summary: The files that `aggregator dead-letters --out` writes
      description: >-
        It counts among the 8 downloads that may run at once, and reads the whole topic into the state folder before its
        first byte. The archive's comment counts the letters that are left out, being empty or cut short.
      responses:
        "200":
          description: The archive. The connection breaks if it cannot be sent whole.
          content:
            application/zip: {}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failed"}
  /v1/dead-letters/{id}:
    get:
      operationId: getDeadLetter
      tags: [serve]
      summary: An open letter, whole, with those that must be sent with it
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
      responses:
        "200":
          description: The rows to correct.
          content:
            application/json:
              schema:
                type: object
                required: [columns, rows]
                additionalProperties: false
                properties:
                  columns: {type: string, description: "The header row, if the rows have one."}
                  cannot: {type: string, description: "Why no correction can be sent, if none can."}
                  rows: {type: array, items: {allOf: [{$ref: "#/components/schemas/Correction"}, {required: [origin, reason]}]}}
        "404": {$ref: "#/components/responses/NoLetter"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        default: {$ref: "#/components/responses/NotLoaded"}
    post:
      operationId: mendDeadLetter
      tags: [serve]
      summary: Send corrected rows, and close their letters
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [rows], properties: {rows: {type: array, items: {$ref: "#/components/schemas/Correction"}}}}
      responses:
        "200":
          description: The letters are closed.
          content:
            application/json:
              schema: {type: object, additionalProperties: false, properties: {skipped: {type: string, description: "Why the rows were not sent, if they were not."}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NoLetter"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        default: {$ref: "#/components/responses/NotLoaded"}
  /v1/dead-letters/dismiss:
    post:
      operationId: dismissDeadLetters
      tags: [serve]
      summary: Close letters without sending them
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, minProperties: 1, properties: {ids: {type: array, items: {type: string}}, cause: {type: string}, all: {const: true}}}
      responses:
        "200":
          description: How many were open.
          content:
            application/json:
              schema: {type: object, required: [dismissed], additionalProperties: false, properties: {dismissed: {type: integer}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NoLetter"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        default: {$ref: "#/components/responses/NotLoaded"}
  /v1/files/review:
    post:
      operationId: reviewFile
      tags: [serve]
      summary: The next question about a file, or else what it comes to
      parameters: &reading
        - {name: name, in: query, description: The file's name in messages., schema: {type: string}}
        - {name: flags, in: query, description: "Reading flags without their dashes, such as `column`.", schema: {type: object}}
      requestBody: &file
        required: true
        content:
          application/octet-stream: {}
      responses:
        "200":
          description: Nothing has been published. Each answer to a question has the flags to add.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                properties:
                  about: {type: string}
                  question: {type: object, required: [title, answers]}
                  review: {type: object, required: [rows, totals, items, warnings]}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        default: {$ref: "#/components/responses/NotLoaded"}
  /v1/files:
    post:
      operationId: loadFile
      tags: [serve]
      summary: Load an export or a repair file
      parameters: *reading
      requestBody: *file
      responses:
        "200":
          description: Lines of progress. The last has `rows` if the file was loaded, or else `error`.
          content:
            application/jsonl: {}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        default: {$ref: "#/components/responses/NotLoaded"}
  /:
    get:
      operationId: getPage
      tags: [aggregator]
      summary: The page, which holds no data and asks for the token
      security: []
      responses:
        "200":
          description: The page.
          content:
            text/html: {schema: {type: string}}
        "403": {$ref: "#/components/responses/Forbidden"}
  /assets/{file}:
    get:
      operationId: getAsset
      tags: [aggregator]
      summary: A file of the page
      security: []
      parameters:
        - {name: file, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The file.
          content:
            text/javascript: {schema: {type: string}}
            text/css: {schema: {type: string}}
            text/html: {schema: {type: string}}
            image/svg+xml: {schema: {type: string}}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: There is no such file.
          content:
            text/plain: {schema: {type: string}}

  /metrics:
    get:
      operationId: getMetrics
      tags: [ingest, aggregator]
      summary: This process's metrics
      responses:
        "200":
          description: Prometheus's text format.
          content:
            text/plain: {schema: {type: string}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /healthz:
    get:
      operationId: getHealth
      tags: [ingest, aggregator]
      summary: Whether the process is up
      security: []
      responses:
        "200": {$ref: "#/components/responses/Healthy"}
  /readyz:
    get:
      operationId: getReadiness
      tags: [ingest, aggregator]
      summary: Whether the process can do its work
      security: []
      responses:
        "200": {$ref: "#/components/responses/Healthy"}
        "503": {$ref: "#/components/responses/Unavailable"}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: Needed when the server has ORDERTALLY_HTTP_TOKEN or --http-token-file.

  parameters:
    from: {name: from, in: query, description: "The first day, in the pipeline's zone. Needs daily totals.", schema: {type: string, format: date}}
    to: {name: to, in: query, description: "The last day, in the pipeline's zone. Needs daily totals.", schema: {type: string, format: date}}
    filters:
      name: filters
      in: query
      description: COLUMN=VALUE, for any column that the tally is grouped by. Write where.COLUMN if a parameter has the same name.
      schema: {type: object, additionalProperties: {type: string}}
    firstPeriod: {name: from, in: query, description: "The first period, as the tally writes it. An hour goes without its offset.", schema: {type: string}}
    lastPeriod: {name: to, in: query, description: "The last period, as the tally writes it. An hour goes without its offset.", schema: {type: string}}
    currency:
      name: currency
      in: query
      description: Only this currency, in any case. An empty value chooses the orders that have none.
      schema: {type: string}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    offset: {name: offset, in: query, schema: {type: integer, minimum: 0, maximum: 100000000, default: 0}}

  responses:
    Published:
      description: Kafka has acknowledged every record.
      content:
        application/json:
          schema:
            type: object
            required: [published]
            additionalProperties: false
            properties:
              published: {type: integer, minimum: 0}
    Healthy:
      description: All is well.
      content:
        application/json:
          schema: {type: object, required: [status], additionalProperties: false, properties: {status: {const: ok}}}
    BadRequest:
      description: The request is wrong, and nothing of it was published.
      content: &problem
        application/json: {schema: {$ref: "#/components/schemas/Problem"}}
    Unauthorized:
      description: The bearer token is missing or wrong.
      headers:
        WWW-Authenticate: {required: true, schema: {const: Bearer}}
      content: *problem
    Forbidden:
      description: Another web page sent the request, or a server with no token does not know the name in Host.
      content: *problem
    TooLarge:
      description: The body is larger than 16 MiB, and nothing of it was published.
      content: *problem
    Foreign:
      description: The topic has a source, so it is another system's. Nothing was published.
      content: *problem
    Refused:
      description: Kafka refused for a cause that a retry will not mend, such as a missing ACL. Part may have been published.
      content: *problem
    Unacknowledged:
      description: Kafka is away or the queue is full. Part may have been published; sending it all again counts nothing twice.
      headers: &retry
        Retry-After: {required: true, description: Seconds., schema: {type: integer}}
      content: *problem
    BadParameter:
      description: A parameter is wrong, or the pipeline cannot honour it.
      content: *problem
    NoIndex:
      description: The aggregator runs without --index-orders.
      content: *problem
    NoLetter:
      description: There is no such letter, or it is not open.
      content: *problem
    NotLoaded:
      description: "413 for a file over 1 GiB or other bodies over 16 MiB, and 503 if Kafka is away or two such requests are under way."
      content: *problem
    NotFound:
      description: There is no such result.
      content: *problem
    Failed:
      description: A 500. The aggregator cannot read its copy of the results, and its log has the cause.
      content: *problem
    Unavailable:
      description: Kafka gave no answer in 3 s, the aggregator or its index is still loading, or a query has waited 30 s for its turn.
      headers: *retry
      content: *problem

  schemas:
    Problem:
      type: object
      required: [error]
      additionalProperties: false
      properties:
        error: {type: string, minLength: 1}
        index: {type: integer, minimum: 0, description: "Of the bad record in the request, from 0."}
    Results:
      type: object
      required: [results]
      additionalProperties: false
      properties:
        results:
          type: array
          items:
            type: object
            required: [name, columns]
            additionalProperties: false
            properties:
              name: {type: string}
              by: {type: array, items: {type: string}, description: "What a tally is grouped by. Max cost is no tally, and has none."}
              zone: {type: string, description: Of a tally that goes by time.}
              filling: {$ref: "#/components/schemas/Filling"}
              columns:
                type: array
                items:
                  type: object
                  required: [name, kind]
                  additionalProperties: false
                  properties:
                    name: {type: string}
                    kind: {enum: [text, amount, count]}
    Row:
      description: A member for each column. Counts are numbers, and text and amounts are strings.
      type: object
      additionalProperties: {type: [string, integer]}
    ResultPage:
      type: object
      required: [rows, count, offset, limit, overall, currency]
      additionalProperties: false
      properties:
        rows: {type: array, items: {$ref: "#/components/schemas/Row"}}
        count: {type: integer, minimum: 0, description: Of all rows that match.}
        offset: {type: integer, minimum: 0}
        limit: {type: integer, minimum: 1}
        overall: {$ref: "#/components/schemas/Row", description: The sums of all rows that match.}
        currency: {type: string, description: "That of every figure, or blank."}
        filling: {$ref: "#/components/schemas/Filling"}
        ageSeconds: {$ref: "#/components/schemas/Age"}
    AddressPage:
      type: object
      required: [addresses, count, offset, limit, overall]
      additionalProperties: false
      properties:
        addresses: {type: array, items: {$ref: schemas/address-totals.json}}
        count: {type: integer, minimum: 0, description: Of all addresses that match.}
        offset: {type: integer, minimum: 0}
        limit: {type: integer, minimum: 1}
        currency: {type: string, description: "That of every figure, if a period or a currency was asked for."}
        ageSeconds: {$ref: "#/components/schemas/Age"}
        overall:
          description: The sums of all addresses that match.
          type: object
          required: [total, orders, paid, refund]
          additionalProperties: false
          properties:
            total: {$ref: "schemas/address-totals.json#/$defs/sum"}
            orders: {type: integer, minimum: 0}
            paid: {$ref: "schemas/address-totals.json#/$defs/sum"}
            refund: {$ref: "schemas/address-totals.json#/$defs/sum"}
    Filling: {const: true, description: "Present while a new tally lacks some of the stored orders."}
    Age: {type: integer, minimum: 1, description: How far the figures may be behind the aggregator's copy of the results. Absent under a second.}
    CurrencySums:
      description: One for each currency, in order.
      type: array
      items:
        type: object
        required: [currency, total, orders, paid, refund]
        additionalProperties: false
        properties:
          currency: {type: string}
          total: {$ref: "schemas/address-totals.json#/$defs/sum"}
          orders: {type: integer, minimum: 1}
          paid: {$ref: "schemas/address-totals.json#/$defs/sum"}
          refund: {$ref: "schemas/address-totals.json#/$defs/sum"}
    Series:
      type: object
      required: [by, series, overall, undated, zone, currencies, first, last]
      additionalProperties: false
      properties:
        by: {enum: [day, month]}
        series:
          description: A row for each period and currency that has orders, in that order.
          type: array
          items:
            type: object
            required: [period, currency, total, orders, paid, refund]
            additionalProperties: false
            properties:
              period: {type: string, pattern: "^[0-9]{4}-[0-9]{2}(-[0-9]{2})?$"}
              currency: {type: string}
              total: {$ref: "schemas/address-totals.json#/$defs/sum"}
              orders: {type: integer, minimum: 1}
              paid: {$ref: "schemas/address-totals.json#/$defs/sum"}
              refund: {$ref: "schemas/address-totals.json#/$defs/sum"}
        overall: {$ref: "#/components/schemas/CurrencySums", description: The sums of the series.}
        undated: {$ref: "#/components/schemas/CurrencySums", description: "The orders with no day, which are in no period."}
        zone: {type: string}
        currencies: {type: array, items: {type: string}, description: "The whole pipeline's. Blank stands for orders that have none."}
        first: {type: string, description: "The whole pipeline's first day with orders, or blank."}
        last: {type: string, description: "Its last, or blank."}
        ageSeconds: {$ref: "#/components/schemas/Age"}
    Order:
      type: object
      required: [orderId, address, total, paid, refund, currency]
      additionalProperties: false
      properties:
        orderId: {type: string}
        address: {type: string}
        total: {$ref: "schemas/address-totals.json#/$defs/sum"}
        paid: {$ref: "schemas/address-totals.json#/$defs/sum"}
        refund: {$ref: "schemas/address-totals.json#/$defs/sum"}
        currency: {type: string, description: "The order's own, or else the pipeline's, or else blank."}
        createdAt: {type: string, format: date-time}
        updatedAt: {type: string, format: date-time}
        day: {$ref: "schemas/daily-totals.json#/properties/day", description: Absent without daily totals.}
        labels: {type: object, additionalProperties: {type: string}}
        amounts: {type: object, additionalProperties: {$ref: "schemas/address-totals.json#/$defs/sum"}}
        shares: {$ref: "#/components/schemas/Shares", description: "Among the orders of a tally: what this one adds to the chosen rows."}
        dearest:
          description: Absent if the order has no items.
          type: object
          required: [goodsId, cost]
          additionalProperties: false
          properties:
            goodsId: {type: string}
            currency: {type: string, description: "That of the cost, if one is known."}
            cost: {$ref: "schemas/address-totals.json#/$defs/sum"}
    Shares:
      description: A tally's figures, once for each currency.
      type: array
      items: {$ref: "#/components/schemas/Row", required: [currency]}
    TallyOrderPage:
      type: object
      required: [orders, count, offset, limit, overall]
      additionalProperties: false
      properties:
        orders: {type: array, items: {$ref: "#/components/schemas/Order", required: [shares]}}
        count: {type: integer, minimum: 0, description: Of all orders that match.}
        offset: {type: integer, minimum: 0}
        limit: {type: integer, minimum: 1}
        overall: {$ref: "#/components/schemas/Shares", description: The sums of the shares of all orders that match.}
        filling: {$ref: "#/components/schemas/Filling"}
    OrderPage:
      type: object
      required: [orders, count, offset, limit, overall]
      additionalProperties: false
      properties:
        orders: {type: array, items: {$ref: "#/components/schemas/Order"}}
        count: {type: integer, minimum: 0, description: Of all orders that match.}
        offset: {type: integer, minimum: 0}
        limit: {type: integer, minimum: 1}
        overall: {$ref: "#/components/schemas/CurrencySums", description: The sums of all orders that match.}
    Status:
      type: object
      required: [prefix, pipeline, format, daily, currency, currencies, warning, warnings, catchingUp, stopped, lag, counts, shards,
        ready, version, orderIndex, connect]
      additionalProperties: false
      properties:
        prefix: {type: string}
        pipeline: {type: string, description: Changes with every reset.}
        format: {type: integer, minimum: 1, description: "The lowest that a shard writes; `aggregator upgrade` raises it."}
        daily: {type: string, description: "The zone of the daily totals, or blank if there are none."}
        currency: {type: string, description: "The one that is enforced, or blank."}
        currencies: {type: array, items: {type: string}, description: Those that the orders name.}
        currencyOrders:
          description: How many orders name each currency. Past 32 currencies, the rest count under "(others)".
          type: [object, "null"]
          additionalProperties: {type: integer, minimum: 1}
        warning: {type: string, description: "What a reader of the results should know, or blank."}
        warnings: {type: array, items: {type: string}, description: The parts of warning.}
        catchingUp: {type: boolean, description: "The results are being rebuilt, and are partial."}
        stopped: {type: boolean, description: "No aggregator runs, or none works on some shard."}
        wholeUpTo: {type: string, format: date-time, description: All input that was sent before then is in the results. Absent if not known.}
        openDeadLetters: {type: integer, minimum: 0, description: Absent until they have been counted.}
        lag: {type: integer, minimum: 0, description: Offsets yet to read; 0 once caught up.}
        counts: {$ref: "schemas/positions.json#/properties/counts"}
        shards: {type: array, items: {$ref: "#/components/schemas/Shard"}}
        ready: {type: boolean, description: Of the aggregator that answers.}
        version: {type: string}
        orderIndex: {enum: ["off", loading, ready], description: Whether the aggregator that answers can show orders.}
        connect:
          type: object
          description: How a command reaches this pipeline. It holds no login.
          required: [brokers, prefix, ingest]
          additionalProperties: false
          properties:
            brokers: {type: array, items: {type: string}, description: As the server that answers reaches them. None if `serve` has no Kafka port.}
            prefix: {type: string}
            ingest: {type: boolean, description: Whether the server that answers takes POST /v1/orders.}
            topics: {type: array, items: {type: string}, description: "Of the orders and the items, if either is adopted."}
            upstream: {type: array, items: {type: string}, description: The inputs that have a source.}
    Shard:
      type: object
      required: [shard, owner, lag, counts, partitions, stalledSeconds, cause, detail]
      additionalProperties: false
      properties:
        stalledSeconds: {type: integer, minimum: 0, description: Since it last made progress or was known to be caught up; 0 unless it is held up.}
        cause: {enum: ["", no-owner, group, restoring, kafka, refused, transaction, registry, disk, slow], description: Why it is held up.}
        detail: {type: string, description: The same in a sentence.}
        shard: {type: integer, minimum: 0}
        owner: {type: string, description: "The aggregator that holds it, or blank."}
        lag: {type: integer, minimum: 0}
        counts: {$ref: "schemas/positions.json#/properties/counts"}
        partitions:
          type: array
          items:
            type: object
            required: [topic, partition, position, end]
            additionalProperties: false
            properties:
              topic: {type: string}
              partition: {type: integer, minimum: 0}
              position: {type: integer, minimum: 0}
              end: {type: integer, minimum: 0, description: The high watermark.}
    Correction:
      type: object
      required: [id, value]
      properties:
        id: {type: string, description: The letter's.}
        value: {type: string, description: The text of the row or the message.}
    DeadLetters:
      type: object
      required: [deadLetters, total, matching, causes]
      additionalProperties: false
      properties:
        total: {type: integer, minimum: 0, description: "All open letters, those of `ingest` too, once each."}
        matching: {type: integer, minimum: 0, description: "Those of the cause that was asked for, or all."}
        counting: {const: true, description: "Present while the topic is being read: the counts lack the newest letters."}
        causes:
          type: array
          description: Of all letters, the largest first.
          items:
            type: object
            required: [cause, count]
            additionalProperties: false
            properties:
              cause: {type: string}
              count: {type: integer, minimum: 1}
        deadLetters:
          type: array
          items:
            type: object
            required: [id, origin, reason, key, value, truncated, time, cause]
            additionalProperties: false
            properties:
              id: {type: string}
              topic: {type: string, description: Of a message.}
              origin: {type: string, description: "topic[partition]@offset, or file:line."}
              reason: {type: string}
              cause: {type: string, description: The reason without its particular values.}
              key: {type: string, description: "Its first 2,000 bytes."}
              value: {type: string, description: "Its first 2,000 bytes."}
              truncated: {type: boolean}
              time: {type: string, format: date-time}

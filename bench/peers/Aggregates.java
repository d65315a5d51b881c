package peers;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.annotation.FunctionHint;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.functions.AggregateFunction;

/**
 * Flink's functions for the few rows of one order. The built-in ones keep a map of state for each group, and these keep one
 * value. They cannot merge, so Flink leaves out the local phase, which would find little to combine.
 */
public final class Aggregates {
    public static final class Text {
        public String value;
    }

    /** The value of the one row that has any. A row's changes come in order, so a retraction is of the value that is held. */
    public static final class Latest extends AggregateFunction<String, Text> {
        @Override
        public Text createAccumulator() {
            return new Text();
        }

        public void accumulate(Text held, String value) {
            if (value != null) {
                held.value = value;
            }
        }

        public void retract(Text held, String value) {
            if (value != null) {
                held.value = null;
            }
        }

        @Override
        public String getValue(Text held) {
            return held.value;
        }
    }

    public static final class Line {
        public String sku;
        public @DataTypeHint(Flink.MONEY) BigDecimal cost;
    }

    public static final class Lines {
        public List<Line> all = new ArrayList<>();
    }

    /** The dearest of an order's rows of lines. On a tie the smallest goods id wins. */
    @FunctionHint(output = @DataTypeHint(value = "ROW<sku STRING, cost STRING>", bridgedTo = RowData.class))
    public static final class DearestRow extends AggregateFunction<RowData, Lines> {
        @Override
        public Lines createAccumulator() {
            return new Lines();
        }

        public void accumulate(Lines lines, String sku, @DataTypeHint(Flink.MONEY) BigDecimal cost) {
            Line line = new Line();
            line.sku = sku;
            line.cost = cost;
            lines.all.add(line);
        }

        public void retract(Lines lines, String sku, @DataTypeHint(Flink.MONEY) BigDecimal cost) {
            for (int i = 0; i < lines.all.size(); i++) {
                if (lines.all.get(i).sku.equals(sku) && lines.all.get(i).cost.compareTo(cost) == 0) {
                    lines.all.remove(i);
                    return;
                }
            }
        }

        @Override
        public RowData getValue(Lines lines) {
            Line most = null;
            for (Line line : lines.all) {
                int sign = most == null ? 1 : line.cost.compareTo(most.cost);
                if (sign > 0 || sign == 0 && line.sku.compareTo(most.sku) < 0) {
                    most = line;
                }
            }
            return most == null ? null : GenericRowData.of(StringData.fromString(most.sku), StringData.fromString(most.cost.toPlainString()));
        }
    }
}

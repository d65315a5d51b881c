package peers;

import java.io.IOException;
import java.math.BigDecimal;
import java.util.Map;
import java.util.TreeMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;

/** The two MapReduce jobs on the local runner. Arguments: orders or items, the input file, the output folder. */
public final class Hadoop {
    /** Keys a row by its order id. The row's place in the file comes first in the value, since the last row wins. */
    public static final class OrderMapper extends Mapper<LongWritable, Text, Text, Text> {
        private final Text id = new Text(), value = new Text();

        protected void map(LongWritable place, Text line, Context context) throws IOException, InterruptedException {
            String[] cells = line.toString().split(",");
            id.set(cells[0]);
            value.set(place.get() + "," + cells[3] + "," + cells[1] + "," + cells[2] + "," + cells[6]);
            context.write(id, value);
        }
    }

    /** Adds up each order's last row in memory, which saves a second job. */
    public static final class OrderReducer extends Reducer<Text, Text, Text, Text> {
        private final Map<String, Streams.Money> sums = new TreeMap<>();

        protected void reduce(Text id, Iterable<Text> rows, Context context) {
            String[] last = null;
            for (Text row : rows) {
                String[] cells = row.toString().split(",");
                if (last == null || Long.parseLong(cells[0]) > Long.parseLong(last[0])) {
                    last = cells;
                }
            }
            sums.merge(last[1], new Streams.Money(1, new BigDecimal(last[2]), new BigDecimal(last[3]), new BigDecimal(last[4])), Streams.Money::plus);
        }

        protected void cleanup(Context context) throws IOException, InterruptedException {
            for (var sum : sums.entrySet()) {
                Streams.Money m = sum.getValue();
                context.write(new Text(sum.getKey()), new Text(m.total() + "," + m.orders() + "," + m.paid() + "," + m.refund()));
            }
        }
    }

    public static final class ItemMapper extends Mapper<LongWritable, Text, Text, Text> {
        private final Text id = new Text(), value = new Text();

        protected void map(LongWritable place, Text line, Context context) throws IOException, InterruptedException {
            int comma = line.find(",");
            id.set(line.getBytes(), 0, comma);
            value.set(line.getBytes(), comma + 1, line.getLength() - comma - 1);
            context.write(id, value);
        }
    }

    public static final class ItemReducer extends Reducer<Text, Text, Text, Text> {
        private final Text value = new Text();

        protected void reduce(Text id, Iterable<Text> items, Context context) throws IOException, InterruptedException {
            String goods = null;
            BigDecimal most = null;
            for (Text item : items) {
                String[] cells = item.toString().split(",");
                BigDecimal cost = new BigDecimal(cells[1]);
                int sign = most == null ? 1 : cost.compareTo(most);
                if (sign > 0 || sign == 0 && cells[0].compareTo(goods) < 0) {
                    goods = cells[0];
                    most = cost;
                    value.set(item);
                }
            }
            context.write(id, value);
        }
    }

    public static void main(String[] args) throws Exception {
        Configuration settings = new Configuration();
        settings.setInt("mapreduce.local.map.tasks.maximum", Runtime.getRuntime().availableProcessors());
        settings.setInt("mapreduce.client.completion.pollinterval", 20);
        settings.setInt("mapreduce.client.progressmonitor.pollinterval", 20);
        settings.setInt("io.file.buffer.size", 128 << 10);
        settings.set("mapreduce.output.textoutputformat.separator", ",");
        settings.set("hadoop.tmp.dir", args[2] + ".tmp");
        Job job = Job.getInstance(settings);
        boolean orders = args[0].equals("orders");
        job.setMapperClass(orders ? OrderMapper.class : ItemMapper.class);
        job.setReducerClass(orders ? OrderReducer.class : ItemReducer.class);
        job.setOutputKeyClass(Text.class);
        job.setOutputValueClass(Text.class);
        FileInputFormat.addInputPath(job, new Path(args[1]));
        FileOutputFormat.setOutputPath(job, new Path(args[2]));
        System.exit(job.waitForCompletion(false) ? 0 : 1);
    }
}

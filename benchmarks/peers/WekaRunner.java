import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import weka.classifiers.Classifier;
import weka.classifiers.bayes.AODE;
import weka.classifiers.bayes.BayesNet;
import weka.classifiers.bayes.net.search.local.TAN;
import weka.classifiers.meta.FilteredClassifier;
import weka.core.Instances;
import weka.core.converters.ConverterUtils.DataSource;
import weka.filters.supervised.attribute.Discretize;

/**
 * Usage: aode|tan OUTPUT TABLE.arff [FOLDS]. Writes each row's probabilities; the class is the last attribute.
 * With a file of fold numbers it cross-validates on supervised bins; without, it prints the best warm times.
 */
public class WekaRunner {
    public static void main(String[] arguments) throws Exception {
        Instances table = DataSource.read(arguments[2]);
        table.setClassIndex(table.numAttributes() - 1);
        double[][] proba = new double[table.numInstances()][];
        if (arguments.length > 3) crossValidate(arguments[0], table, Files.readAllLines(Path.of(arguments[3])), proba);
        else time(arguments[0], table, proba);
        try (PrintWriter output = new PrintWriter(Files.newBufferedWriter(Path.of(arguments[1])))) {
            for (double[] row : proba) {
                for (double p : row) output.print(p + " ");
                output.println();
            }
        }
    }

    static void time(String name, Instances table, double[][] proba) throws Exception {
        long fit = Long.MAX_VALUE, predict = Long.MAX_VALUE;
        for (int round = 0; round < 6; round++) {
            Classifier model = model(name);
            long start = System.nanoTime();
            model.buildClassifier(table);
            long fitted = System.nanoTime();
            for (int row = 0; row < proba.length; row++) proba[row] = model.distributionForInstance(table.instance(row));
            predict = Math.min(predict, System.nanoTime() - fitted);
            fit = Math.min(fit, fitted - start);
        }
        System.out.println(fit / 1e9 + " " + predict / 1e9);
    }

    static void crossValidate(String name, Instances table, List<String> folds, double[][] proba) throws Exception {
        for (String fold : folds.stream().distinct().toArray(String[]::new)) {
            Instances training = new Instances(table, 0);
            for (int row = 0; row < proba.length; row++) if (!folds.get(row).equals(fold)) training.add(table.instance(row));
            FilteredClassifier model = new FilteredClassifier();
            model.setFilter(new Discretize());
            model.setClassifier(model(name));
            model.buildClassifier(training);
            for (int row = 0; row < proba.length; row++)
                if (folds.get(row).equals(fold)) proba[row] = model.distributionForInstance(table.instance(row));
        }
    }

    static Classifier model(String name) {
        if (name.equals("aode")) return new AODE();
        BayesNet network = new BayesNet();
        network.setSearchAlgorithm(new TAN());
        return network;
    }
}
